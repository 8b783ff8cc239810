//! The viewer's theme and time zone. They are stored in cookies, so that the first paint has the right theme.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlDocument;

use crate::site::Site;
use crate::time::Zone;

const THEME_COOKIE: &str = "tidemark-theme";
const ZONE_COOKIE: &str = "tidemark-zone";

#[derive(Clone, Copy, PartialEq)]
pub enum Theme {
    System,
    Dark,
    Light,
}

impl Theme {
    pub fn from_cookies(cookies: &str) -> Self {
        [Theme::Dark, Theme::Light]
            .into_iter()
            .find(|theme| has_cookie(cookies, THEME_COOKIE, theme.key()))
            .unwrap_or(Theme::System)
    }

    pub fn key(self) -> &'static str {
        match self {
            Theme::System => "auto",
            Theme::Dark => "dark",
            Theme::Light => "light",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Preferences {
    pub theme: RwSignal<Theme>,
    pub zone: RwSignal<Zone>,
    base: StoredValue<String>,
}

impl Preferences {
    pub fn new(site: &Site) -> Self {
        // The server does not know the viewer's zone, so every page begins in UTC.
        let zone = RwSignal::new(Zone::Utc);
        if !has_cookie(&site.cookies, ZONE_COOKIE, "utc") {
            Effect::new(move || zone.set(Zone::Local));
        }
        Self {
            theme: RwSignal::new(Theme::from_cookies(&site.cookies)),
            zone,
            base: StoredValue::new(site.base.clone()),
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn next_theme(self) {
        let theme = match self.theme.get_untracked() {
            Theme::System => Theme::Dark,
            Theme::Dark => Theme::Light,
            Theme::Light => Theme::System,
        };
        self.theme.set(theme);
        self.set_cookie(THEME_COOKIE, theme.key());
        document().document_element().and_then(|root| root.set_attribute("data-theme", theme.key()).ok());
    }

    pub fn switch_zone(self) {
        let (zone, key) =
            if self.zone.get_untracked() == Zone::Utc { (Zone::Local, "local") } else { (Zone::Utc, "utc") };
        self.zone.set(zone);
        self.set_cookie(ZONE_COOKIE, key);
    }

    fn set_cookie(self, name: &str, value: &str) {
        let path = Some(self.base.get_value()).filter(|base| !base.is_empty()).unwrap_or_else(|| "/".to_owned());
        let cookie = format!("{name}={value}; path={path}; max-age=31536000; samesite=lax");
        document().unchecked_ref::<HtmlDocument>().set_cookie(&cookie).ok();
    }
}

fn has_cookie(cookies: &str, name: &str, value: &str) -> bool {
    cookies.split(';').any(|cookie| cookie.trim().split_once('=') == Some((name, value)))
}
