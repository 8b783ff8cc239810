//! The settings that the server and the browser share for one rendered document.

/// The values that the server rendered with. The browser needs the same values to hydrate the page.
#[derive(Clone, Debug)]
pub struct Site {
    pub base: String,
    pub version: String,
    pub rendered_at: i64,
    pub cookies: String,
}

impl Site {
    #[cfg(feature = "hydrate")]
    pub fn from_document() -> Self {
        use wasm_bindgen::JsCast;

        let document = leptos::prelude::document();
        let root = document.document_element();
        let data = |name| root.as_ref().and_then(|root| root.get_attribute(name)).unwrap_or_default();
        Self {
            base: data("data-base"),
            version: data("data-version"),
            rendered_at: data("data-rendered-at").parse().unwrap_or_default(),
            cookies: document.unchecked_ref::<web_sys::HtmlDocument>().cookie().unwrap_or_default(),
        }
    }

    pub fn asset(&self, name: &str) -> String {
        format!("{}/assets/{}/{name}", self.base, self.version)
    }
}
