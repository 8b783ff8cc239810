//! The flags that several commands share. A command's own flags are beside its code, in `commands`.

mod cluster;
mod serve;

pub use self::cluster::{ClusterFlags, DEFAULT_CLUSTER, OFFSET_MONITOR_HEADING};
pub use self::serve::ServeFlags;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Output {
    Table,
    Json,
}
