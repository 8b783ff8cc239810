//! `tidemark user` and `tidemark token`. They work beside a running server, and count from its next request.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use tidemark_engine::Directory;
use tidemark_types::{ApiError, Grant, Holder, Role, TokenOrder};

use super::table::table;
use super::{Failure, block_on, operator, print};
use crate::cli::ServeFlags;
use crate::settings;
use crate::settings::values::Span;

#[derive(Args)]
pub struct Flags<T: Subcommand> {
    #[command(subcommand)]
    task: T,
    /// TOML file of settings, for the database
    #[arg(long, global = true, env = "TIDEMARK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The database; it may be in use [default: tidemark.db]
    #[arg(long, global = true, env = "TIDEMARK_DB", value_name = "FILE|URL", hide_env_values = true)]
    db: Option<String>,
}

#[derive(Subcommand)]
pub enum UserTask {
    /// Add an account; the password is asked for, or read from standard input
    Add {
        name: String,
        #[command(flatten)]
        grant: GrantFlags,
    },
    /// Set an account's password, and end its sessions
    Password { name: String },
    /// Give an account another role
    #[command(mut_arg("role", |role| role.required(true).default_value(None)))]
    Role {
        name: String,
        #[command(flatten)]
        grant: GrantFlags,
    },
    /// Remove an account, and end its sessions
    Remove { name: String },
    /// List the accounts
    List,
}

#[derive(Subcommand)]
pub enum TokenTask {
    /// Add a token, and print it this once
    Add {
        name: String,
        #[command(flatten)]
        grant: GrantFlags,
        /// How long it is valid [default: until it is revoked]
        #[arg(long, value_name = "DURATION")]
        lasts: Option<Span>,
    },
    /// Make a token worthless at once
    Revoke { name: String },
    /// List the tokens
    List,
}

#[derive(Args)]
pub struct GrantFlags {
    #[arg(long, default_value = "viewer", value_parser = PossibleValuesParser::new(Role::ALL.map(Role::key)).map(role_named))]
    role: Role,
    /// Limit an operator to this team; may be repeated
    #[arg(long, value_name = "NAME")]
    team: Vec<String>,
    /// Limit an operator to this cluster; may be repeated
    #[arg(long, value_name = "NAME")]
    cluster: Vec<String>,
}

fn role_named(name: String) -> Role {
    Role::ALL.into_iter().find(|role| role.key() == name).unwrap_or_default()
}

impl From<GrantFlags> for Grant {
    fn from(GrantFlags { role, team, cluster }: GrantFlags) -> Self {
        Grant { role, teams: team, clusters: cluster }
    }
}

/// Only a task that adds something may create the database.
fn with_directory<T: Subcommand>(
    Flags { task, config, db }: Flags<T>,
    may_create: bool,
    work: impl AsyncFnOnce(T, &Directory) -> Result<String, Failure>,
) -> Result<(), Failure> {
    let database = settings::database_of(&ServeFlags::of_files(config, db)).map_err(Failure::Usage)?;
    if !may_create && database.file().is_some_and(|file| !file.exists()) {
        return Err(Failure::Usage(anyhow::anyhow!("there is no database {database}; name it with --db")));
    }
    let said = block_on(async {
        let directory = Directory::open(&database).await?;
        let said = work(task, &directory).await;
        directory.close().await;
        said
    })??;
    Ok(print(said)?)
}

/// Where the settings can be read, a misspelt team or cluster is caught before it makes a useless role.
fn check_names(grant: &GrantFlags, config: &Option<PathBuf>) -> Result<(), Failure> {
    let place = ServeFlags::of_files(config.clone(), None);
    let Some(known) = settings::resolve(&place, false).ok().filter(|_| config.is_some()).map(|all| all.engine) else {
        return Ok(());
    };
    let unknown = settings::unknown_limit(&grant.team, &grant.cluster, &known.clusters, &known.alerting.policy);
    unknown.map_or(Ok(()), |unknown| Err(Failure::Usage(anyhow::anyhow!("the settings have no {unknown}"))))
}

pub fn user(flags: Flags<UserTask>) -> Result<(), Failure> {
    if let UserTask::Add { grant, .. } | UserTask::Role { grant, .. } = &flags.task {
        check_names(grant, &flags.config)?;
    }
    let (who, may_create) = (operator(), matches!(flags.task, UserTask::Add { .. }));
    let password = match flags.task {
        UserTask::Add { .. } | UserTask::Password { .. } => read_password().map_err(Failure::Usage)?,
        _ => String::new(),
    };
    with_directory(flags, may_create, async |task, directory| {
        let said = |outcome: Result<(), ApiError>, text: &str| outcome.map(|()| text.to_owned()).map_err(Failure::of);
        match task {
            UserTask::Add { name, grant } => said(
                directory.add_account(&who, &name, grant.into(), &password).await,
                "The account is added. A Tidemark that runs without sign-in asks for it from its next start.",
            ),
            UserTask::Password { name } => {
                said(directory.set_password(&who, &name, &password).await, "The password is set.")
            }
            UserTask::Role { name, grant } => {
                let grant = Grant::from(grant);
                said(directory.set_grant(&who, &name, grant.clone()).await, &format!("The account is now {grant}."))
            }
            UserTask::Remove { name } => said(directory.remove_account(&who, &name).await, "The account is removed."),
            UserTask::List => Ok(listing(&directory.people().await?.accounts)),
        }
    })
}

pub fn token(flags: Flags<TokenTask>) -> Result<(), Failure> {
    if let TokenTask::Add { grant, .. } = &flags.task {
        check_names(grant, &flags.config)?;
    }
    let (who, may_create) = (operator(), matches!(flags.task, TokenTask::Add { .. }));
    with_directory(flags, may_create, async |task, directory| match task {
        TokenTask::Add { name, grant: GrantFlags { role, team, cluster }, lasts } => {
            let order =
                TokenOrder { name, role, teams: team, clusters: cluster, duration_ms: lasts.map(|span| span.0) };
            Ok(directory.add_token(&who, order).await.map_err(Failure::of)?.token)
        }
        TokenTask::Revoke { name } => {
            directory.revoke_token(&who, &name).await.map(|_| "The token is revoked.".to_owned()).map_err(Failure::of)
        }
        TokenTask::List => Ok(listing(&directory.people().await?.tokens)),
    })
}

/// Never a flag, which every user of the machine could see.
fn read_password() -> Result<String> {
    if !std::io::stdin().is_terminal() {
        return Ok(std::io::stdin().lines().next().transpose()?.unwrap_or_default());
    }
    let password = rpassword::prompt_password("Password: ")?;
    ensure!(password == rpassword::prompt_password("Again: ")?, "the two passwords differ");
    Ok(password)
}

fn listing(holders: &[Holder]) -> String {
    let moment =
        |at| jiff::Timestamp::from_millisecond(at).map_or_else(|_| "never".to_owned(), |at| format!("{at:.0}"));
    let row = |holder: &Holder| {
        [
            holder.name.to_string(),
            holder.grant.to_string(),
            moment(holder.created_at),
            moment(holder.expires_at.unwrap_or(i64::MAX)),
        ]
    };
    table(["NAME", "ROLE", "ADDED", "EXPIRES"], holders.iter().map(row))
}
