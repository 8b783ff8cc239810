//! Runs a backtest for the API and the web pages. Its rules arrive as TOML, which only this crate parses.

use tidemark_engine::{Engine, queries};
use tidemark_types::{ApiError, Backtest, BacktestQuery, Caller, bad_request};

use crate::settings::{SettingsText, parse_trial};

const MAX_RULES_BYTES: usize = 16 << 10;

pub async fn handle(engine: &Engine, _: &Caller, query: BacktestQuery) -> Result<Backtest, ApiError> {
    let parse = |text: &String| {
        if text.len() > MAX_RULES_BYTES {
            return Err(bad_request("`rules` may be at most 16 KiB"));
        }
        let source = SettingsText { path: "rules".into(), text: text.clone() };
        parse_trial(&source, &queries::alerts::settings(engine)).map_err(bad_request)
    };
    let Some(trial) = query.rules.as_ref().map(parse).transpose()? else {
        return queries::backtest::run(engine, None, &query).await;
    };
    let mut result = queries::backtest::run(engine, Some(trial.policy), &query).await?;
    result.notes.extend(trial.notes);
    Ok(result)
}
