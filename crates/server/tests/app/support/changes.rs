//! Previews and applies offset changes through the API.

use serde_json::{Value, json};
use tidemark_testkit::{App, HttpResponse};

pub fn request_preview(app: &App, group: &str, mut request: Value) -> HttpResponse {
    request["groups"] = json!([group]);
    app.post("changes/preview", &request)
}

#[track_caller]
pub fn preview(app: &App, group: &str, request: Value) -> Value {
    let response = request_preview(app, group, request);
    assert_eq!(response.status, 200, "{response:?}");
    response.json()
}

pub fn apply(app: &App, preview: &Value) -> HttpResponse {
    app.post("changes/apply", &json!({"preview": preview["id"], "comment": "why"}))
}
