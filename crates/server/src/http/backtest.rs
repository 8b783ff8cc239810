//! Rules to try out arrive as text, which only this crate can read.

use tidemark_engine::Engine;
use tidemark_types::{ApiError, Backtest, BacktestQuery, bad_request};

use crate::settings::{Source, rules_to_try};

const MAX_RULES_TEXT: usize = 16 << 10;

pub async fn backtest(engine: &Engine, query: &BacktestQuery) -> Result<Backtest, ApiError> {
    let parse = |text: &String| {
        anyhow::ensure!(text.len() <= MAX_RULES_TEXT, "`rules` may be at most 16 KiB");
        rules_to_try(&Source { path: "rules".into(), text: text.clone() }, &engine.policy())
    };
    let rules = query.rules.as_ref().map(parse).transpose();
    engine.backtest(rules.map_err(|error| bad_request(error.to_string()))?, query).await
}
