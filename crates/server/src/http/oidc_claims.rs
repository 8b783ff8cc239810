//! Reads a user's name and groups from the claims of an OpenID Connect provider.

use anyhow::{Result, anyhow};
use serde_json::Value;

use crate::settings::OidcSettings;

const EMAIL: &str = "email";
/// `xms_edov` is from Entra ID, which has no `email_verified`.
const VERIFICATION_CLAIMS: [&str; 2] = ["email_verified", "xms_edov"];

#[derive(Debug, PartialEq)]
pub struct Identity {
    pub name: String,
    pub groups: Vec<String>,
    /// Why the user may lack a role that the settings seem to give.
    pub problems: Vec<&'static str>,
}

/// Whether the user info endpoint must be asked too. Many providers put only the subject in the ID token.
pub fn lacks_claims(claims: &Value, settings: &OidcSettings) -> bool {
    [&settings.name_claim, &settings.groups_claim].iter().any(|name| find_claim(claims, name).is_none())
}

pub fn lacks_verification(claims: &Value, settings: &OidcSettings) -> bool {
    settings.name_claim == EMAIL && email_verification(claims).is_none() && !settings.assume_email_verified
}

/// The ID token's claims win. A verification counts only for the address that it came with.
pub fn add_user_info(claims: &mut Value, user_info: Value) {
    let has_other_email = claims.get(EMAIL).is_some_and(|email| *email != user_info[EMAIL]);
    if let (Value::Object(claims), Value::Object(mut user_info)) = (claims, user_info) {
        user_info.retain(|name, _| !(has_other_email && VERIFICATION_CLAIMS.contains(&&**name)));
        user_info.into_iter().for_each(|(name, value)| _ = claims.entry(name).or_insert(value));
    }
}

/// An email address that the provider has not verified could belong to anyone, so the subject is used instead.
pub fn read_identity(claims: &Value, settings: &OidcSettings) -> Result<Identity> {
    let email_problem = email_problem(claims, settings);
    let name = find_claim(claims, &settings.name_claim).filter(|_| email_problem.is_none()).unwrap_or(&claims["sub"]);
    let name = name.as_str().ok_or_else(|| anyhow!("the claim `{}` is not text", settings.name_claim))?;
    let groups = match find_claim(claims, &settings.groups_claim) {
        Some(Value::Array(groups)) => groups.iter().collect(),
        single => Vec::from_iter(single),
    };
    let has_pointer = claims["_claim_names"].get(&settings.groups_claim).is_some() || is_true(&claims["hasgroups"]);
    let groups_problem = (has_pointer && groups.is_empty()).then_some(
        "the provider left out your groups, because you have too many; make it send only the groups that are assigned \
         to the application, or use its roles as `groups_claim`",
    );
    Ok(Identity {
        name: name.to_owned(),
        groups: groups.into_iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        problems: email_problem.into_iter().chain(groups_problem).collect(),
    })
}

fn email_problem(claims: &Value, settings: &OidcSettings) -> Option<&'static str> {
    match email_verification(claims) {
        _ if settings.name_claim != EMAIL || claims.get(EMAIL).is_none() => None,
        Some(true) => None,
        Some(false) => Some("the provider has not verified your email address, so it grants nothing"),
        None if settings.assume_email_verified => None,
        None => Some(
            "the provider does not say whether your email address is verified, so it grants nothing; make it send \
             `email_verified` or `xms_edov`, or set `assume_email_verified`",
        ),
    }
}

fn email_verification(claims: &Value) -> Option<bool> {
    VERIFICATION_CLAIMS.iter().find_map(|name| claims.get(name).filter(|value| !value.is_null())).map(is_true)
}

/// Some providers send a boolean as text.
fn is_true(value: &Value) -> bool {
    [Value::Bool(true), "true".into(), "1".into()].contains(value)
}

/// Finds a claim by its whole name, which may be a URL, or else by a path such as `realm_access.roles`.
fn find_claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| name.split('.').try_fold(claims, |parent, key| parent.get(key)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn identity(extra_claims: Value, assume_email_verified: bool) -> Identity {
        let settings = OidcSettings {
            issuer: String::new(),
            client_id: String::new(),
            client_secret: None,
            scopes: Vec::new(),
            name_claim: EMAIL.to_owned(),
            groups_claim: "groups".to_owned(),
            assume_email_verified,
        };
        let mut claims = json!({"sub": "42", "email": "a@example.com"});
        add_user_info(&mut claims, extra_claims);
        read_identity(&claims, &settings).unwrap()
    }

    #[test]
    fn only_a_verified_address_is_the_name() {
        let name =
            |claim: &str, value: Value, assume| identity(json!({"email": "a@example.com", claim: value}), assume).name;
        assert_eq!(name("email_verified", json!("true"), false), "a@example.com");
        assert_eq!(name("xms_edov", json!(true), false), "a@example.com");
        assert_eq!(name("other", json!(true), true), "a@example.com");
        assert_eq!(name("other", json!(true), false), "42");
        assert_eq!(name("email_verified", json!("false"), true), "42");
        assert_eq!(identity(json!({"email": "b@example.com", "email_verified": true}), false).name, "42");
    }

    #[test]
    fn a_pointer_in_place_of_the_groups_is_explained() {
        let problems = identity(json!({"_claim_names": {"groups": "src1"}}), true).problems;
        assert!(problems.len() == 1 && problems[0].contains("left out your groups"));
    }
}
