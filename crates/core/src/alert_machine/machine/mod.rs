//! The alert machine itself. Start reading at `step` in `step.rs`.

mod alerts;
mod delivery;
mod role;
mod state;
mod step;

pub use self::state::AlertMachine;
