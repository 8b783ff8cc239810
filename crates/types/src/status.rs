//! The statuses of groups and partitions. Each is declared here once, with all its mappings.
//!
//! To add a status:
//! 1. Add a variant to [`Status`]. Its position is its rank, and its name gives its key and its label.
//! 2. Add its arm to `Status::properties`, with an unused `stored_code`.
//! 3. Add the rule that gives it to the judge (`crates/core/src/judge`), with a test.
//!
//! Other code must not list statuses. It uses [`Status::ALL`] and the methods of [`Status`].

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

/// The status of a partition or a group. The values are listed worst first.
// A new variant may go in the middle, so never store a status by its position. Store `stored_code`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    LosingData,
    Stalled,
    Stopped,
    Blocked,
    Ahead,
    FallingBehind,
    Behind,
    CatchingUp,
    Unknown,
    Ok,
    /// Only a partition has this status. It does not affect the status of the group.
    Abandoned,
}

/// Everything that depends on a status, except its name and its rank.
struct Properties {
    stored_code: i64,
    class: Class,
    tone: Tone,
    symbol: Symbol,
    terminal_color: TerminalColor,
    burrow: BurrowStatus,
}

impl Status {
    /// Every status, worst first.
    pub const ALL: [Status; Status::VARIANTS.len()] = *Status::VARIANTS.first_chunk().unwrap();

    const fn properties(self) -> Properties {
        match self {
            Status::LosingData => Properties {
                stored_code: 10,
                class: Class::Serious,
                tone: Tone::Critical,
                symbol: Symbol::Cross,
                terminal_color: TerminalColor::Red,
                burrow: BurrowStatus::Stall,
            },
            Status::Stalled => Properties {
                stored_code: 9,
                class: Class::Serious,
                tone: Tone::Critical,
                symbol: Symbol::Octagon,
                terminal_color: TerminalColor::Red,
                burrow: BurrowStatus::Stall,
            },
            Status::Stopped => Properties {
                stored_code: 8,
                class: Class::Serious,
                tone: Tone::Critical,
                symbol: Symbol::Square,
                terminal_color: TerminalColor::Red,
                burrow: BurrowStatus::Stop,
            },
            Status::Blocked => Properties {
                stored_code: 7,
                class: Class::Serious,
                tone: Tone::Warning,
                symbol: Symbol::Pause,
                terminal_color: TerminalColor::Red,
                burrow: BurrowStatus::Warn,
            },
            Status::Ahead => Properties {
                stored_code: 6,
                class: Class::Serious,
                tone: Tone::Warning,
                symbol: Symbol::TriangleRight,
                terminal_color: TerminalColor::Red,
                burrow: BurrowStatus::Rewind,
            },
            Status::FallingBehind => Properties {
                stored_code: 5,
                class: Class::Lagging,
                tone: Tone::Warning,
                symbol: Symbol::TriangleUp,
                terminal_color: TerminalColor::Yellow,
                burrow: BurrowStatus::Warn,
            },
            Status::Behind => Properties {
                stored_code: 4,
                class: Class::Lagging,
                tone: Tone::Warning,
                symbol: Symbol::Diamond,
                terminal_color: TerminalColor::Yellow,
                burrow: BurrowStatus::Warn,
            },
            Status::CatchingUp => Properties {
                stored_code: 3,
                class: Class::Recovering,
                tone: Tone::Warning,
                symbol: Symbol::TriangleDown,
                terminal_color: TerminalColor::Yellow,
                burrow: BurrowStatus::Warn,
            },
            // Burrow has no status for unknown, and an unknown group must not look healthy.
            Status::Unknown => Properties {
                stored_code: 1,
                class: Class::NoTrouble,
                tone: Tone::Neutral,
                symbol: Symbol::DashedCircle,
                terminal_color: TerminalColor::Dimmed,
                burrow: BurrowStatus::Warn,
            },
            Status::Ok => Properties {
                stored_code: 0,
                class: Class::NoTrouble,
                tone: Tone::Neutral,
                symbol: Symbol::Check,
                terminal_color: TerminalColor::Green,
                burrow: BurrowStatus::Ok,
            },
            Status::Abandoned => Properties {
                stored_code: 2,
                class: Class::NoTrouble,
                tone: Tone::Neutral,
                symbol: Symbol::Dash,
                terminal_color: TerminalColor::Dimmed,
                burrow: BurrowStatus::Ok,
            },
        }
    }

    /// The status as the API, the metrics and URLs spell it: `falling_behind`.
    pub fn key(self) -> &'static str {
        self.into()
    }

    /// The status with this [`key`](Self::key).
    pub fn from_key(key: &str) -> Option<Status> {
        Self::ALL.into_iter().find(|status| status.key() == key)
    }

    /// The status as a sentence spells it: `falling behind`.
    pub fn label(self) -> String {
        self.key().replace('_', " ")
    }

    /// The number that stands for the status in the database. A released number never changes.
    pub const fn stored_code(self) -> i64 {
        self.properties().stored_code
    }

    /// The status with this [`stored_code`](Self::stored_code). A code from a later release gives `Unknown`.
    pub fn from_stored_code(code: i64) -> Status {
        Self::ALL.into_iter().find(|status| status.stored_code() == code).unwrap_or(Status::Unknown)
    }

    /// Whether something is known to be wrong. These statuses rank before all others.
    pub const fn is_trouble(self) -> bool {
        !matches!(self.properties().class, Class::NoTrouble)
    }

    /// Whether the consumer makes progress but is too far behind, whichever way its lag is moving.
    pub const fn is_lagging(self) -> bool {
        matches!(self.properties().class, Class::Lagging | Class::Recovering)
    }

    /// Whether the default alert rule fires for the status.
    pub const fn alerts_by_default(self) -> bool {
        matches!(self.properties().class, Class::Serious | Class::Lagging)
    }

    pub const fn tone(self) -> Tone {
        self.properties().tone
    }

    pub const fn symbol(self) -> Symbol {
        self.properties().symbol
    }

    /// The CSS classes of an element that shows the status: `stalled tone-critical symbol-octagon`.
    /// Style sheets select on the tone and the symbol, so a new status needs no new CSS.
    pub fn css_classes(self) -> String {
        format!("{} {} {}", self.key(), self.tone().css_class(), self.symbol().css_class())
    }

    pub const fn terminal_color(self) -> TerminalColor {
        self.properties().terminal_color
    }

    pub const fn burrow(self) -> BurrowStatus {
        self.properties().burrow
    }
}

/// What a status means for alert rules and for counts of groups in trouble.
enum Class {
    /// Trouble other than lag: the consumer makes no progress, or misses records.
    Serious,
    /// The consumer is too far behind, and its lag is not shrinking.
    Lagging,
    /// The consumer is too far behind, but its lag is shrinking.
    Recovering,
    NoTrouble,
}

/// The colour of a status on a web page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", prefix = "tone-")]
pub enum Tone {
    /// Red.
    Critical,
    /// Amber.
    Warning,
    /// Grey.
    Neutral,
}

impl Tone {
    /// For example `tone-critical`.
    pub fn css_class(self) -> &'static str {
        self.into()
    }
}

/// The shape before a status on a web page, for readers who cannot tell the colours apart.
/// `style/1-theme.css` draws each shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", prefix = "symbol-")]
pub enum Symbol {
    Check,
    Cross,
    Dash,
    DashedCircle,
    Diamond,
    Octagon,
    Pause,
    Square,
    TriangleDown,
    TriangleRight,
    TriangleUp,
}

impl Symbol {
    /// For example `symbol-triangle-up`.
    pub fn css_class(self) -> &'static str {
        self.into()
    }
}

/// The colour of a status in the output of `tidemark lag`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TerminalColor {
    /// Shown in bold.
    Red,
    Yellow,
    Green,
    Dimmed,
}

/// A status in Burrow's API. The numbers are the values of Burrow's metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum BurrowStatus {
    NotFound = 0,
    Ok = 1,
    Warn = 2,
    Err = 3,
    Stop = 4,
    Stall = 5,
    Rewind = 6,
}

/// How far a time lag can be trusted. The values are listed most trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// Tidemark saw the record arrive between two polls.
    Measured,
    /// The arrival time comes from the record's own timestamp.
    Estimate,
    /// The record has waited at least this long.
    LowerBound,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn released_keys_and_stored_codes_do_not_change() {
        let released = [
            ("ok", 0),
            ("unknown", 1),
            ("abandoned", 2),
            ("catching_up", 3),
            ("behind", 4),
            ("falling_behind", 5),
            ("ahead", 6),
            ("blocked", 7),
            ("stopped", 8),
            ("stalled", 9),
            ("losing_data", 10),
        ];
        for (key, code) in released {
            assert_eq!(Status::from_key(key).map(Status::stored_code), Some(code), "{key}");
        }
    }

    #[test]
    fn each_status_has_its_own_stored_code() {
        for status in Status::ALL {
            assert_eq!(Status::from_stored_code(status.stored_code()), status);
        }
        assert_eq!(Status::from_stored_code(i64::MAX), Status::Unknown);
    }

    /// A group takes the worst status of its partitions, so trouble must outrank every other status.
    #[test]
    fn trouble_ranks_before_unknown() {
        for status in Status::ALL {
            assert_eq!(status.is_trouble(), status < Status::Unknown, "{status:?}");
        }
    }

    #[test]
    fn css_classes_name_the_status_its_tone_and_its_symbol() {
        assert_eq!(Status::FallingBehind.css_classes(), "falling_behind tone-warning symbol-triangle-up");
    }
}
