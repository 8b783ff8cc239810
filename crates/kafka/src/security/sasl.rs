//! SASL settings: the mechanism and its credentials.

use std::collections::BTreeMap;

use tidemark_types::formatting::format_count;

use super::error::SecurityError;
use super::files::read_text;
use super::jaas::{self, Jaas};
use super::kerberos;
use super::login::Issuer;
use super::msk::Msk;
use super::oauth::OAuth;
use super::properties::Properties;
use super::source::SecuritySource;
use super::unsupported::check_supported;

const KERBEROS: &str = "GSSAPI";
const OAUTHBEARER: &str = "OAUTHBEARER";
const HANDLER_KEYS: [&str; 2] = ["sasl.client.callback.handler.class", "sasl.login.callback.handler.class"];
/// Tidemark does the work of the callback handlers in these Java packages.
const KNOWN_HANDLER_PACKAGES: [&str; 3] = ["org.apache.kafka.", "software.amazon.msk.", "io.strimzi."];

#[derive(Clone, Default, PartialEq)]
pub struct Sasl {
    pub mechanism: String,
    pub settings: BTreeMap<&'static str, String>,
    pub issuer: Option<Issuer>,
    /// Descriptions of the SASL settings that have no effect.
    pub unused: Vec<String>,
}

impl Sasl {
    /// Removes the SASL settings from `properties`.
    pub fn take(properties: &mut Properties, security: &SecuritySource) -> Result<Self, SecurityError> {
        let Jaas { module, mut options } = take_jaas(properties, security)?;
        let handler = take_handler(properties)?;
        let mechanism = match properties.take(&["sasl.mechanisms", "sasl.mechanism"]) {
            Some(mechanism) => mechanism.to_uppercase(),
            None => default_mechanism(&module).ok_or(SecurityError::NoMechanism)?.to_owned(),
        };
        let mut sasl = Self { mechanism, ..Self::default() };
        match &*sasl.mechanism {
            "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" => sasl.take_password(properties, &mut options)?,
            KERBEROS if !cfg!(feature = "kerberos") => return Err(SecurityError::KerberosNotBuilt),
            KERBEROS => sasl.settings = kerberos::take_settings(properties, &mut options, !module.is_empty()),
            "AWS_MSK_IAM" => sasl.issuer = Some(Issuer::Msk(Msk::take(&mut options))),
            OAUTHBEARER if handler.contains(".msk.") => sasl.issuer = Some(Issuer::Msk(Msk::take(&mut options))),
            OAUTHBEARER => sasl.issuer = Some(Issuer::OAuth(OAuth::take(properties, &mut options)?)),
            _ => return Err(SecurityError::UnknownMechanism),
        }
        sasl.settings
            .insert("sasl.mechanisms", if sasl.issuer.is_some() { OAUTHBEARER } else { &sasl.mechanism }.to_owned());
        options.iter().try_for_each(|(option, value)| check_supported(option, value))?;
        sasl.unused = describe_unused(options);
        Ok(sasl)
    }

    fn take_password(
        &mut self,
        properties: &mut Properties,
        options: &mut BTreeMap<String, String>,
    ) -> Result<(), SecurityError> {
        if options.remove("tokenauth").is_some_and(|value| value == "true") {
            return Err(SecurityError::DelegationToken);
        }
        for (option, key) in [("username", "sasl.username"), ("password", "sasl.password")] {
            let value = options.remove(option).into_iter().chain(properties.take(&[key])).last();
            let value = value.ok_or_else(|| SecurityError::MissingCredential {
                mechanism: self.mechanism.clone(),
                option,
                key,
            })?;
            self.settings.insert(key, value);
        }
        Ok(())
    }
}

/// The class of the callback handler, or an empty text. Tidemark cannot know what an unknown class would do.
fn take_handler(properties: &mut Properties) -> Result<String, SecurityError> {
    let mut handler = String::new();
    for (key, class) in HANDLER_KEYS.into_iter().filter_map(|key| Some((key, properties.take(&[key])?))) {
        if !KNOWN_HANDLER_PACKAGES.iter().any(|package| class.starts_with(package)) {
            return Err(SecurityError::UnsupportedSetting(key.to_owned()));
        }
        handler = class;
    }
    Ok(handler)
}

fn take_jaas(properties: &mut Properties, security: &SecuritySource) -> Result<Jaas, SecurityError> {
    match (properties.take(&["sasl.jaas.config"]), &security.jaas_file) {
        (Some(text), _) => jaas::parse(&text).map_err(|error| error.in_setting("sasl.jaas.config")),
        (None, Some(path)) => jaas::parse_file(&read_text(path)?).map_err(|error| error.in_file(path)),
        (None, None) => Ok(Jaas::default()),
    }
}

fn default_mechanism(login_module: &str) -> Option<&'static str> {
    match login_module {
        "PlainLoginModule" => Some("PLAIN"),
        "OAuthBearerLoginModule" => Some(OAUTHBEARER),
        "IAMLoginModule" => Some("AWS_MSK_IAM"),
        "Krb5LoginModule" => Some(KERBEROS),
        _ => None,
    }
}

/// Names the options with a known prefix, and only counts the others. After a misplaced quote, what is parsed as an
/// option's name can be part of a secret.
fn describe_unused(options: BTreeMap<String, String>) -> Vec<String> {
    let (mut descriptions, unknown): (Vec<_>, Vec<_>) = options
        .into_keys()
        .partition(|option| ["oauth.", "aws", "ssl.", "debug"].iter().any(|prefix| option.starts_with(prefix)));
    if !unknown.is_empty() {
        descriptions.push(format!("{} of the login module", format_count(unknown.len(), "option")));
    }
    descriptions
}
