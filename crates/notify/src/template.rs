//! A webhook's own body. Values are inserted as JSON, so that no name can break out of its string.

use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};

const NAME: &str = "template";
/// Enough for a digest of many thousands; an endless loop ends in a moment.
const FUEL: u64 = 2_000_000;

#[derive(Clone, Debug)]
pub struct Template(Arc<Environment<'static>>);

impl Template {
    /// A body that `is_json` is tried on a sample, since quoting a value again is the usual mistake.
    pub fn new(source: String, is_json: bool) -> Result<Self, String> {
        let mut environment = Environment::new();
        environment.set_fuel(Some(FUEL));
        environment.set_auto_escape_callback(move |_| if is_json { AutoEscape::Json } else { AutoEscape::None });
        environment.add_template_owned(NAME, source).map_err(|error| format!("the template is malformed: {error}"))?;
        let template = Self(Arc::new(environment));
        let body = template.render(&crate::bodies::sample()).map_err(|cause| format!("the template fails: {cause}"))?;
        match serde_json::from_str::<serde::de::IgnoredAny>(&body) {
            Err(error) if is_json => Err(format!(
                "the template does not give JSON ({error}); values bring their own quotes, as in {{\"text\": {{{{ summary }}}}}}"
            )),
            _ => Ok(template),
        }
    }

    pub(crate) fn render(&self, standard_body: &serde_json::Value) -> Result<String, String> {
        self.0
            .get_template(NAME)
            .and_then(|template| template.render(Serde(standard_body)))
            .map_err(|error| error.to_string())
    }
}
