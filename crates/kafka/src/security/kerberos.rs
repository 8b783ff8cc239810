//! Turns the options of Java's `Krb5LoginModule` into librdkafka's settings.

use std::collections::BTreeMap;

use super::properties::Properties;

const KEYTAB: &str = "sasl.kerberos.keytab";
const KINIT: &str = "sasl.kerberos.kinit.cmd";
/// These only say how Java keeps the credentials.
const OPTIONS_WITHOUT_EFFECT: [&str; 5] = ["storeKey", "doNotPrompt", "renewTicket", "renewTGT", "refreshKrb5Config"];

/// `is_java` says that the settings have a login module. Otherwise they are librdkafka's own, and stay as they are.
pub fn take_settings(
    properties: &mut Properties,
    options: &mut BTreeMap<String, String>,
    is_java: bool,
) -> BTreeMap<&'static str, String> {
    let names =
        [("keyTab", KEYTAB), ("principal", "sasl.kerberos.principal"), ("serviceName", "sasl.kerberos.service.name")];
    let mut settings =
        BTreeMap::from_iter(names.into_iter().filter_map(|(option, key)| Some((key, options.remove(option)?))));
    if options.remove("useKeyTab").is_some_and(|value| value.eq_ignore_ascii_case("false")) {
        settings.remove(KEYTAB);
    }
    // Without a keytab librdkafka cannot log in again, so the program that filled the ticket cache must renew it.
    let uses_cache = options.remove("useTicketCache").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    if uses_cache && !settings.contains_key(KEYTAB) {
        properties.take(&["sasl.kerberos.min.time.before.relogin"]);
        settings.insert("sasl.kerberos.min.time.before.relogin", "0".to_owned());
    }
    if is_java {
        settings.extend(properties.take(&[KINIT]).map(|kinit| (KINIT, kinit_command(kinit))));
    }
    options.retain(|option, _| !OPTIONS_WITHOUT_EFFECT.contains(&&**option));
    settings
}

/// In Java the setting is the path of `kinit`. In librdkafka it is a whole shell command, which is kept.
fn kinit_command(kinit: String) -> String {
    if kinit.contains(" -") || kinit.contains("%{") {
        return kinit;
    }
    format!(r#"'{}' -k -t "%{{{KEYTAB}}}" "%{{sasl.kerberos.principal}}""#, kinit.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::kinit_command;

    #[test]
    fn the_path_of_kinit_becomes_a_command_and_a_command_stays() {
        let expected = r#"'/opt/my krb/kinit' -k -t "%{sasl.kerberos.keytab}" "%{sasl.kerberos.principal}""#;
        assert_eq!(kinit_command("/opt/my krb/kinit".into()), expected);
        assert_eq!(kinit_command("kinit -R".into()), "kinit -R");
    }
}
