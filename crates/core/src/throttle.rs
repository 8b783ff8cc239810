//! Rate-limits failed sign-ins, with exponential backoff.
//!
//! Each attempt counts as failed until it succeeds, so an attacker gains nothing by guessing in parallel.

use std::collections::HashMap;
use std::net::IpAddr;

use tidemark_types::{HOUR, MINUTE, Millis, SECOND};

const FREE_ATTEMPTS_PER_NAME: u32 = 5;
const FREE_ATTEMPTS_PER_ADDRESS: u32 = 30;
/// This is short, so that an attacker behind the same proxy cannot lock out the on-call engineer.
const MAX_WAIT: Millis = MINUTE;
const FAILURE_TTL: Millis = HOUR;

#[derive(Default)]
pub struct SignInThrottle {
    /// The number of failures and the time of the last one, for each address and name, and for each address alone.
    failures: HashMap<(IpAddr, Option<String>), (u32, Millis)>,
}

impl SignInThrottle {
    /// Counts an attempt. Returns how long the caller must wait, as an error, if the attempt is not allowed yet.
    pub fn attempt(&mut self, address: IpAddr, name: &str, now: Millis) -> Result<(), Millis> {
        self.failures.retain(|_, (_, last)| now - *last < FAILURE_TTL);
        let keys =
            [((address, Some(name.to_owned())), FREE_ATTEMPTS_PER_NAME), ((address, None), FREE_ATTEMPTS_PER_ADDRESS)];
        let wait = |(key, free): &(_, u32)| {
            let (count, last) = self.failures.get(key)?;
            Some(last + (SECOND << count.checked_sub(*free)?.min(16)).saturating_mul(2).min(MAX_WAIT) - now)
        };
        if let Some(wait @ 1..) = keys.iter().filter_map(wait).max() {
            return Err(wait);
        }
        for (key, _) in keys {
            let (count, last) = self.failures.entry(key).or_default();
            *count += 1;
            *last = now;
        }
        Ok(())
    }

    pub fn record_success(&mut self, address: IpAddr, name: &str) {
        self.failures.remove(&(address, Some(name.to_owned())));
        self.failures.entry((address, None)).and_modify(|(count, _)| *count = count.saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_a_minute_and_does_not_affect_other_callers() {
        let mut throttle = SignInThrottle::default();
        let address = IpAddr::from([10, 0, 0, 1]);
        let mut now = 0;
        (0..5).for_each(|_| throttle.attempt(address, "a", now).unwrap());
        for seconds in [2, 4, 8, 16, 32, 60, 60] {
            assert_eq!(throttle.attempt(address, "a", now), Err(seconds * SECOND));
            now += seconds * SECOND;
            throttle.attempt(address, "a", now).unwrap();
        }
        assert_eq!(
            [throttle.attempt(address, "b", now), throttle.attempt([10, 0, 0, 2].into(), "a", now)],
            [Ok(()); 2]
        );
        assert_eq!((0..100).filter(|name| throttle.attempt(address, &name.to_string(), now).is_ok()).count(), 17);
    }
}
