//! Runs a backtest for the API and the web pages. Its rules arrive as TOML, which only this crate parses.

use tidemark_engine::{Engine, queries};
use tidemark_types::{ApiError, Backtest, BacktestQuery, Caller, bad_request};

use crate::settings::{SettingsText, parse_backtest_rules};

const MAX_RULES_BYTES: usize = 16 << 10;

pub async fn handle(engine: &Engine, _: &Caller, query: BacktestQuery) -> Result<Backtest, ApiError> {
    let parse = |text: &String| {
        if text.len() > MAX_RULES_BYTES {
            return Err(bad_request("`rules` may be at most 16 KiB"));
        }
        let source = SettingsText { path: "rules".into(), text: text.clone() };
        parse_backtest_rules(&source, &engine.policy()).map_err(bad_request)
    };
    let rules = query.rules.as_ref().map(parse).transpose()?;
    queries::backtest::run(engine, rules, &query).await
}
