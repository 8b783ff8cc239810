//! How to log in.

use std::collections::BTreeMap;

use tidemark_types::words::count;

use super::Security;
use super::jaas::{self, Jaas};
use super::login::Issuer;
use super::msk::Msk;
use super::oauth::OAuth;
use super::properties::{Properties, read_file, text_of};

const KERBEROS: &str = "GSSAPI";
const BEARER: &str = "OAUTHBEARER";

#[derive(Clone, Default, PartialEq)]
pub struct Sasl {
    pub mechanism: String,
    pub settings: BTreeMap<&'static str, String>,
    pub issuer: Option<Issuer>,
    /// Options of the login module that nothing took.
    pub unused: Vec<String>,
}

impl Sasl {
    pub fn take(properties: &mut Properties, security: &Security) -> Result<Self, String> {
        let Jaas { module, mut options } = login_module(properties, security)?;
        let handlers = ["sasl.client.callback.handler.class", "sasl.login.callback.handler.class"];
        let handler = properties.take(&handlers).unwrap_or_default();
        let mechanism = properties.take(&["sasl.mechanisms", "sasl.mechanism"]).map(|word| word.to_uppercase());
        let mut sasl = Self { mechanism: mechanism.map_or_else(|| usual_mechanism(&module), Ok)?, ..Self::default() };
        match &*sasl.mechanism {
            "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" => sasl.take_password(properties, &mut options)?,
            KERBEROS => sasl.take_kerberos(&mut options)?,
            "AWS_MSK_IAM" => sasl.issuer = Some(Issuer::Msk(Msk::take(&mut options))),
            BEARER if handler.contains(".msk.") => sasl.issuer = Some(Issuer::Msk(Msk::take(&mut options))),
            BEARER => sasl.issuer = Some(Issuer::OAuth(OAuth::take(properties, &mut options)?)),
            _ => {
                return Err(
                    "`sasl.mechanism` must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM or GSSAPI"
                        .to_owned(),
                );
            }
        }
        sasl.settings
            .insert("sasl.mechanisms", if sasl.issuer.is_some() { BEARER } else { &sasl.mechanism }.to_owned());
        let is_foreign = !handler.is_empty()
            && !["org.apache.kafka.", "software.amazon.msk.", "io.strimzi."]
                .iter()
                .any(|maker| handler.starts_with(maker));
        // After a stray quote, an option's name is part of a secret.
        let (named, unnamed): (Vec<_>, Vec<_>) = options
            .into_keys()
            .partition(|option| ["oauth.", "aws", "ssl.", "debug"].iter().any(|start| option.starts_with(start)));
        let unnamed = (!unnamed.is_empty()).then(|| format!("{} of the login module", count(unnamed.len(), "option")));
        sasl.unused = named.into_iter().chain(unnamed).chain(is_foreign.then(|| handlers[1].to_owned())).collect();
        Ok(sasl)
    }

    fn take_password(
        &mut self,
        properties: &mut Properties,
        options: &mut BTreeMap<String, String>,
    ) -> Result<(), String> {
        if options.remove("tokenauth").is_some_and(|value| value == "true") {
            return Err("delegation tokens (`tokenauth`) cannot be used; give a SCRAM user".to_owned());
        }
        for (option, key) in [("username", "sasl.username"), ("password", "sasl.password")] {
            let value = options.remove(option).into_iter().chain(properties.take(&[key])).last();
            self.settings.insert(
                key,
                value
                    .ok_or_else(|| format!("{} needs a {option}, in `sasl.jaas.config` or `{key}`", self.mechanism))?,
            );
        }
        Ok(())
    }

    fn take_kerberos(&mut self, options: &mut BTreeMap<String, String>) -> Result<(), String> {
        if !cfg!(feature = "kerberos") {
            return Err("this build has no Kerberos (GSSAPI); build it with `--features kerberos`, \
                or choose another `sasl.mechanism`"
                .to_owned());
        }
        for (option, key) in [
            ("keyTab", "sasl.kerberos.keytab"),
            ("principal", "sasl.kerberos.principal"),
            ("serviceName", "sasl.kerberos.service.name"),
        ] {
            self.settings.extend(options.remove(option).map(|value| (key, value)));
        }
        // With no keytab, whoever filled the ticket cache also renews it.
        if options.remove("useTicketCache").is_some_and(|value| value == "true")
            && !self.settings.contains_key("sasl.kerberos.keytab")
        {
            self.settings.insert("sasl.kerberos.min.time.before.relogin", "0".to_owned());
        }
        options.retain(|option, _| !["useKeyTab", "storeKey", "doNotPrompt", "renewTicket"].contains(&&**option));
        Ok(())
    }
}

fn login_module(properties: &mut Properties, security: &Security) -> Result<Jaas, String> {
    match (properties.take(&["sasl.jaas.config"]), &security.jaas_file) {
        (Some(text), _) => jaas::parse(&text).map_err(|cause| format!("`sasl.jaas.config`: {cause}")),
        (None, Some(path)) => {
            jaas::parse_file(&text_of(&read_file(path)?)).map_err(|cause| format!("{}: {cause}", path.display()))
        }
        (None, None) => Ok(Jaas::default()),
    }
}

fn usual_mechanism(module: &str) -> Result<String, String> {
    Ok(match module {
        "PlainLoginModule" => "PLAIN",
        "OAuthBearerLoginModule" => BEARER,
        "IAMLoginModule" => "AWS_MSK_IAM",
        "Krb5LoginModule" => KERBEROS,
        _ => return Err("SASL needs `sasl.mechanism` and a login, in --command-config or --jaas-config".to_owned()),
    }
    .to_owned())
}
