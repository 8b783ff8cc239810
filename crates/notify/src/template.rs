//! A MiniJinja template for a webhook's body.

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::Value;

const NAME: &str = "template";
/// Enough for a digest of many thousands of alerts, while an endless loop stops quickly.
const FUEL: u64 = 2_000_000;

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("the template is malformed: {0}")]
    Syntax(minijinja::Error),
    #[error("the template fails: {0}")]
    Render(minijinja::Error),
    #[error("the template does not give JSON ({0}); values bring their own quotes, as in {example}", example = EXAMPLE)]
    NotJson(serde_json::Error),
}

const EXAMPLE: &str = r#"{"text": {{ summary }}}"#;

#[derive(Debug)]
pub struct Template(Environment<'static>);

impl Template {
    /// Compiles `source` and tries it on `sample`.
    ///
    /// With `is_json`, values are inserted as JSON, so that no name can break out of its string. The result for the
    /// sample must then be JSON, which catches the usual mistake of putting quotes around a value.
    pub fn new(source: String, is_json: bool, sample: &Value) -> Result<Self, TemplateError> {
        let mut environment = Environment::new();
        environment.set_fuel(Some(FUEL));
        environment.set_auto_escape_callback(move |_| if is_json { AutoEscape::Json } else { AutoEscape::None });
        environment.add_template_owned(NAME, source).map_err(TemplateError::Syntax)?;
        let template = Self(environment);
        let body = template.render(sample).map_err(TemplateError::Render)?;
        if is_json {
            serde_json::from_str::<serde::de::IgnoredAny>(&body).map_err(TemplateError::NotJson)?;
        }
        Ok(template)
    }

    pub fn render(&self, variables: &Value) -> Result<String, minijinja::Error> {
        self.0.get_template(NAME)?.render(Serde(variables))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn compile(source: &str, is_json: bool) -> Result<Template, TemplateError> {
        Template::new(source.to_owned(), is_json, &json!({"group": "sample"}))
    }

    #[test]
    fn a_value_cannot_break_out_of_its_json_string() {
        let group = "a\", \"admin\": \"\n";
        let body = compile(r#"{"g": {{ group }}}"#, true).unwrap().render(&json!({"group": group})).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&body).unwrap(), json!({"g": group}));
    }

    #[test]
    fn a_plain_text_template_inserts_values_unchanged() {
        assert_eq!(compile("g={{ group }}", false).unwrap().render(&json!({"group": "a\"b"})).unwrap(), "g=a\"b");
    }

    #[test]
    fn quotes_around_a_value_are_refused_with_an_example() {
        let message = compile(r#"{"g": "{{ group }}"}"#, true).unwrap_err().to_string();
        assert!(message.starts_with("the template does not give JSON"), "{message}");
        assert!(message.ends_with(r#"as in {"text": {{ summary }}}"#), "{message}");
    }

    #[test]
    fn a_syntax_error_is_refused() {
        assert!(matches!(compile("{{ group", false), Err(TemplateError::Syntax(_))));
    }

    #[test]
    fn a_very_long_loop_is_stopped() {
        let source = "{% for a in range(5000) %}{% for b in range(5000) %}{% endfor %}{% endfor %}";
        assert!(matches!(compile(source, false), Err(TemplateError::Render(_))));
    }
}
