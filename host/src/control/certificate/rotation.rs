//! When to take the next step of a rotation: publish both CAs, switch, retire the old one.
//!
//! Each wait is timed on the replica's own monotonic clock from what it saw itself, so no two
//! clocks are compared, and a restart only makes a wait longer.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{identity::Ca, issue::Pair, stored::Stored};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RotationStep {
    Publish,
    Switch,
    Retire,
}

#[derive(Clone, Copy)]
pub(super) struct RotationInput {
    pub now: Instant,
    /// The API server's, since that is the clock that judges the certificate.
    pub clock: Timestamp,
    pub forced: bool,
    /// Every registered webhook carries the next certificate's CA.
    pub next_is_published: bool,
    /// Every live replica serves the current certificate.
    pub all_have_switched: bool,
}

pub(super) struct Rotation {
    overlap: Duration,
    /// The step awaited, for which CA, and since when its condition has held without a break.
    waiting: Option<(RotationStep, Ca, Instant)>,
}

impl Rotation {
    pub fn new(overlap: Duration) -> Self {
        Self { overlap, waiting: None }
    }

    pub fn next_step(&mut self, stored: &Stored, input: RotationInput) -> Option<RotationStep> {
        let current = &stored.current;
        let (step, ca, holds, urgent) = match &stored.next {
            Some(next) if !next.identity.is_valid_at(input.clock) => {
                return Some(RotationStep::Publish);
            }
            Some(next) => (
                RotationStep::Switch,
                &next.signer,
                input.next_is_published,
                !current.identity.is_valid_at(input.clock),
            ),
            // A replica that never switches must not keep the next rotation from starting.
            None if stored.cas.len() > 1 => (
                RotationStep::Retire,
                &current.signer,
                input.all_have_switched,
                current.is_due(input.clock),
            ),
            None => {
                return (input.forced || current.is_due(input.clock))
                    .then_some(RotationStep::Publish);
            }
        };
        let since = match self.waiting.take() {
            Some((awaited, of, since)) if holds && awaited == step && of == *ca => since,
            _ => input.now,
        };
        self.waiting = holds.then(|| (step, ca.clone(), since));
        (urgent || holds && input.now - since >= self.overlap).then_some(step)
    }
}

impl RotationStep {
    pub fn take(
        self,
        stored: &mut Stored,
        issue: impl FnOnce() -> anyhow::Result<Pair>,
    ) -> anyhow::Result<()> {
        match self {
            Self::Publish => {
                let next = issue()?;
                stored.cas.push(next.signer.clone());
                stored.next = Some(next);
            }
            Self::Switch => {
                if let Some(next) = stored.next.take() {
                    stored.current = next;
                }
            }
            Self::Retire => stored.cas = vec![stored.current.signer.clone()],
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{super::issue::samples::*, *};

    const OVERLAP: Duration = Duration::from_secs(300);

    fn facts(now: Instant, clock: Timestamp) -> RotationInput {
        RotationInput {
            now,
            clock,
            forced: false,
            next_is_published: true,
            all_have_switched: true,
        }
    }

    fn after(steps: &[RotationStep]) -> Stored {
        let mut stored = Stored::new(pair());
        for step in steps {
            step.take(&mut stored, || Pair::issue(HOST, day(60), VALIDITY)).unwrap();
        }
        stored
    }

    #[test]
    fn a_rotation_starts_at_two_thirds_of_the_life_or_when_forced() {
        let step = |input| Rotation::new(OVERLAP).next_step(&after(&[]), input);
        let now = Instant::now();
        assert_eq!(step(facts(now, day(59))), None);
        assert_eq!(step(facts(now, day(60))), Some(RotationStep::Publish));
        assert_eq!(
            step(RotationInput { forced: true, ..facts(now, day(1)) }),
            Some(RotationStep::Publish)
        );
    }

    #[test]
    fn each_later_step_needs_its_condition_to_hold_for_the_whole_overlap() {
        for (done, step) in [
            (&[RotationStep::Publish][..], RotationStep::Switch),
            (&[RotationStep::Publish, RotationStep::Switch], RotationStep::Retire),
        ] {
            let (stored, start) = (after(done), Instant::now());
            let mut rotation = Rotation::new(OVERLAP);
            let mut at = |seconds, holds| {
                let mut input = facts(start + Duration::from_secs(seconds), day(61));
                match step {
                    RotationStep::Switch => input.next_is_published = holds,
                    _ => input.all_have_switched = holds,
                }
                rotation.next_step(&stored, input)
            };
            assert_eq!([at(0, true), at(299, true), at(400, false)], [None; 3]);
            assert_eq!([at(500, true), at(799, true)], [None; 2]);
            assert_eq!(at(800, true), Some(step));
        }
    }

    #[test]
    fn both_cas_stay_until_the_old_one_is_retired() {
        let switched = after(&[RotationStep::Publish, RotationStep::Switch]);
        assert_eq!((switched.cas.len(), &switched.cas[1]), (2, &switched.current.signer));
        let retired = after(&[RotationStep::Publish, RotationStep::Switch, RotationStep::Retire]);
        assert_eq!(retired.cas, [retired.current.signer]);
    }

    #[test]
    fn a_certificate_from_the_future_is_replaced_and_never_switched_to() {
        let step = |stored: &Stored, clock| {
            let input = RotationInput { next_is_published: false, ..facts(Instant::now(), clock) };
            Rotation::new(OVERLAP).next_step(stored, input)
        };
        let mut stored = after(&[]);
        assert_eq!(step(&stored, day(-1)), Some(RotationStep::Publish));
        RotationStep::Publish.take(&mut stored, || Pair::issue(HOST, day(-1), VALIDITY)).unwrap();
        assert_eq!(step(&stored, day(-1)), Some(RotationStep::Switch));

        assert_eq!(step(&after(&[RotationStep::Publish]), day(1)), Some(RotationStep::Publish));
    }

    #[test]
    fn an_expired_certificate_is_replaced_without_waiting() {
        let input = RotationInput { next_is_published: false, ..facts(Instant::now(), day(90)) };
        let step = Rotation::new(OVERLAP).next_step(&after(&[RotationStep::Publish]), input);
        assert_eq!(step, Some(RotationStep::Switch));
    }
}
