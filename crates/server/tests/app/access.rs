//! Every route and server function, with every role and with none.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tidemark_testkit::{App, Hook, Reply};

use crate::scene::Scene;
use crate::sign_in::token;

/// Who is let through, in order of trust.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Rule {
    Anyone,
    Viewer,
    /// Of the group's team, or of all.
    Operator,
    Admin,
}

/// A route of the API, its server function, the rule for both, and what to send.
fn stated_rules(group: &str) -> Vec<(&'static str, &'static str, Rule, Value)> {
    let question = json!({"name": group, "group": group});
    let questions = [
        "group",
        "history",
        "heat-map",
        "events",
        "topics",
        "topic",
        "topic-history",
        "cluster",
        "flows",
        "teams",
        "search",
        "alerts",
        "backtest",
        "rights",
        "audit",
    ];
    let mut rules: Vec<_> = questions.map(|name| (name, name, Rule::Viewer, question.clone())).into();
    rules.push(("groups", "groups", Rule::Viewer, json!({})));
    rules.extend(
        ["clusters", "history.csv", "offsets.csv", "stream"].map(|name| (name, "", Rule::Viewer, question.clone())),
    );
    rules.extend([
        ("silences", "silence", Rule::Operator, json!({"group": group, "comment": "a", "duration_ms": 60_000})),
        ("silences/expire", "expire-silence", Rule::Operator, json!({"id": "SILENCE"})),
        ("marks", "", Rule::Operator, json!({"group": group, "text": "a"})),
        ("receivers/test", "test-receiver", Rule::Operator, json!({"receiver": "pay/hook"})),
        ("changes/preview", "preview-change", Rule::Operator, json!({"groups": [group], "action": "to_current"})),
        ("changes/apply", "apply-change", Rule::Operator, json!({"preview": "PREVIEW"})),
        ("people", "people", Rule::Admin, json!({})),
        ("tokens", "add-token", Rule::Admin, json!({"name": "new", "role": "admin"})),
        ("tokens/revoke", "revoke-token", Rule::Admin, json!({"name": "new"})),
    ]);
    rules
}

/// They tell nothing of any cluster.
const OPEN: [(&str, &str); 11] = [
    ("GET", "/burrow/admin"),
    ("GET", "/burrow/admin/ready"),
    ("GET", "/healthz"),
    ("GET", "/readyz"),
    ("GET", "/api/openapi.json"),
    ("GET", "/api/{*unknown}"),
    ("GET", "/assets/{version}/{name}"),
    ("GET", "/auth/oidc"),
    ("GET", "/auth/oidc/callback"),
    ("POST", "/auth/sign-in"),
    ("POST", "/auth/sign-out"),
];

/// Other programs' routes, which are all for viewers, each with a path that reaches it.
const COMPATIBLE: [(&str, &str); 17] = [
    ("/metrics", "/metrics"),
    ("/metrics/{page}", "/metrics/burrow"),
    ("/v3/{*path}", "/v3/kafka"),
    ("/bookmark", "/bookmark?to=/topics"),
    ("/group", "/group"),
    ("/group/", "/group/"),
    ("/group/{*names}", "/group/a"),
    ("/topiclist", "/topiclist"),
    ("/topiclist/", "/topiclist/"),
    ("/topicdetails/{*name}", "/topicdetails/a"),
    ("/topic/{*name}", "/topic/a/consumer"),
    ("/activetopics", "/activetopics"),
    ("/activetopics/", "/activetopics/"),
    ("/clusterlist", "/clusterlist"),
    ("/clusterlist/", "/clusterlist/"),
    ("/consumergroup", "/consumergroup"),
    ("/consumergroup/", "/consumergroup/"),
];

const PAGES: [&str; 14] = [
    "/",
    "/consumer-group",
    "/topics",
    "/topics/topic",
    "/cluster",
    "/map",
    "/teams",
    "/wall",
    "/alerts",
    "/alerts/backtest",
    "/changes",
    "/changes/new",
    "/changes/clean-up",
    "/any/other",
];

struct Walk {
    app: App,
    group: String,
    admin: String,
    document: Value,
}

impl Walk {
    fn send(&self, token: &str, method: &str, path: &str, body: &str) -> Reply {
        let bearer = format!("Bearer {token}");
        let headers = [("content-type", "application/json"), ("authorization", &bearer)];
        self.app.request(method, path, &headers[..1 + usize::from(!token.is_empty())], body)
    }

    /// Gives an order something real to act on.
    fn completed(&self, token: &str, body: &Value) -> String {
        let made = |token, route: &str, body: Value| {
            self.send(token, "POST", &format!("/api/v1/{route}"), &body.to_string()).json()
        };
        let previewing = json!({"groups": [self.group], "action": "to_current"});
        match body.to_string() {
            body if body.contains("SILENCE") => {
                let silence =
                    made(&self.admin, "silences", json!({"group": self.group, "comment": "a", "duration_ms": 60_000}));
                body.replace("SILENCE", silence["id"].as_str().unwrap())
            }
            body if body.contains("PREVIEW") => {
                let own = made(token, "changes/preview", previewing.clone())["id"].take();
                let id =
                    if own.is_string() { own } else { made(&self.admin, "changes/preview", previewing)["id"].take() };
                body.replace("PREVIEW", id.as_str().unwrap())
            }
            body => body,
        }
    }

    fn is_let_into_route(&self, token: &str, route: &str, body: &Value) -> bool {
        let path = format!("/api/v1/{route}");
        let reply = match self.document["paths"][&path].get("post") {
            Some(_) => self.send(token, "POST", &path, &self.completed(token, body)),
            None => self.send(token, "HEAD", &format!("{path}?name={0}&group={0}", self.group), ""),
        };
        reply.status == 200
    }

    fn is_let_into_function(&self, token: &str, name: &str, body: &Value) -> bool {
        let query: Value = serde_json::from_str(&self.completed(token, body)).unwrap();
        let answer = self.send(token, "POST", &format!("/fn/{name}"), &json!({"query": query}).to_string()).json();
        assert_eq!(answer["situation"]["clusters"] == json!([]), token.is_empty(), "{name}: {answer}");
        answer["body"].get("Ok").is_some()
    }
}

#[test]
fn every_route_has_a_stated_rule_and_keeps_it() {
    let (scene, hook) = (Scene::new(&[5]), Hook::start());
    scene.commit(&[(0, 5)]);
    let receiver = format!("receiver = [{{ name = 'hook', type = 'webhook', url = '{}' }}]", hook.url);
    let teams =
        format!("team = [{{ name = 'pay', groups = ['^case'], {receiver} }}, {{ name = 'data', groups = [] }}]");
    let setup = scene
        .setup()
        .config(&teams)
        .flags(&["--sign-in", "--allow-changes"])
        .variable("TIDEMARK_LOG", "tidemark::http=debug");
    let callers = [
        (String::new(), Rule::Anyone),
        (token(&setup, "viewer", &["--role", "viewer"]), Rule::Viewer),
        (token(&setup, "other-team", &["--role", "operator", "--team", "data"]), Rule::Viewer),
        (token(&setup, "own-team", &["--role", "operator", "--team", "pay", "--cluster", "default"]), Rule::Operator),
        (token(&setup, "operator", &["--role", "operator"]), Rule::Operator),
        (token(&setup, "admin", &["--role", "admin"]), Rule::Admin),
    ];
    let app = setup.start();
    tidemark_testkit::eventually(|| app.get("/readyz", &[]).status, |status| *status == 200);
    let walk = Walk {
        document: app.get("/api/openapi.json", &[]).json(),
        app,
        group: scene.name.clone(),
        admin: callers[5].0.clone(),
    };
    let rules = stated_rules(&scene.name);

    let served: BTreeSet<_> =
        walk.app.setup.log().lines().filter_map(|line| Some(line.split_once(" serves ")?.1.to_owned())).collect();
    let stated = rules.iter().flat_map(|(route, function, ..)| [format!("/api/v1/{route}"), format!("/fn/{function}")]);
    let stated = stated.chain(COMPATIBLE.map(|(route, _)| route.to_owned()));
    assert_eq!(served, stated.filter(|path| path != "/fn/").chain(OPEN.map(|(_, path)| path.to_owned())).collect());

    for (number, (token, trust)) in callers.iter().enumerate() {
        for (route, _, rule, body) in &rules {
            assert_eq!(walk.is_let_into_route(token, route, body), trust >= rule, "caller {number} on {route}");
        }
        for (_, function, rule, body) in rules.iter().filter(|(_, function, ..)| !function.is_empty()) {
            assert_eq!(
                walk.is_let_into_function(token, function, body),
                trust >= rule,
                "caller {number} on {function}"
            );
        }
        for (_, path) in COMPATIBLE {
            assert_eq!(walk.send(token, "GET", path, "").status == 401, token.is_empty(), "caller {number} on {path}");
        }
        for page in PAGES {
            let reply = walk.send(token, "GET", &format!("{page}?name={}", scene.name), "");
            assert_eq!(
                (reply.status == 303, reply.text.is_empty()),
                (token.is_empty(), token.is_empty()),
                "caller {number} on {page}"
            );
        }
        assert_eq!(walk.send(token, "GET", "/people", "").text.contains("own-team</span></td>"), *trust == Rule::Admin);
    }
    for (method, path) in OPEN.into_iter().chain([("GET", "/sign-in")]) {
        let reply = walk.send("", method, &path.replace(['{', '}', '*'], ""), "");
        assert!(![401, 403].contains(&reply.status) && !reply.text.contains(&scene.name), "{path}: {reply:?}");
    }
}
