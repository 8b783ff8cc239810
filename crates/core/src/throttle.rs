//! Slows repeated failed sign-ins. Each attempt counts as failed until it succeeds, so parallel guesses gain nothing.

use std::collections::HashMap;
use std::net::IpAddr;

use tidemark_types::{HOUR, MINUTE, Millis, SECOND};

const FREE_FOR_A_NAME: u32 = 5;
const FREE_FOR_AN_ADDRESS: u32 = 30;
/// Short, since a stranger behind the same proxy must not lock out whoever is on call.
const LONGEST_WAIT: Millis = MINUTE;
const FORGOTTEN_AFTER: Millis = HOUR;

#[derive(Default)]
pub struct Throttle {
    /// The count and the last time, for an address with a name and for the address alone.
    failures: HashMap<(IpAddr, Option<String>), (u32, Millis)>,
}

impl Throttle {
    /// An error is how long to wait.
    pub fn attempt(&mut self, address: IpAddr, name: &str, now: Millis) -> Result<(), Millis> {
        self.failures.retain(|_, (_, last)| now - *last < FORGOTTEN_AFTER);
        let keys = [((address, Some(name.to_owned())), FREE_FOR_A_NAME), ((address, None), FREE_FOR_AN_ADDRESS)];
        let wait = |(key, free): &(_, u32)| {
            let (count, last) = self.failures.get(key)?;
            Some(last + (SECOND << count.checked_sub(*free)?.min(16)).saturating_mul(2).min(LONGEST_WAIT) - now)
        };
        if let Some(wait @ 1..) = keys.iter().filter_map(wait).max() {
            return Err(wait);
        }
        for (key, _) in keys {
            let (count, last) = self.failures.entry(key).or_default();
            (*count, *last) = (*count + 1, now);
        }
        Ok(())
    }

    pub fn succeed(&mut self, address: IpAddr, name: &str) {
        self.failures.remove(&(address, Some(name.to_owned())));
        self.failures.entry((address, None)).and_modify(|(count, _)| *count = count.saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_a_minute_and_spares_others() {
        let (mut throttle, here, mut now) = (Throttle::default(), IpAddr::from([10, 0, 0, 1]), 0);
        (0..5).for_each(|_| throttle.attempt(here, "a", now).unwrap());
        for seconds in [2, 4, 8, 16, 32, 60, 60] {
            assert_eq!(throttle.attempt(here, "a", now), Err(seconds * SECOND));
            now += seconds * SECOND;
            throttle.attempt(here, "a", now).unwrap();
        }
        assert_eq!([throttle.attempt(here, "b", now), throttle.attempt([10, 0, 0, 2].into(), "a", now)], [Ok(()); 2]);
        assert_eq!((0..100).filter(|name| throttle.attempt(here, &name.to_string(), now).is_ok()).count(), 17);
    }
}
