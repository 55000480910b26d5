//! The threads and the element that a finding is about, which its sentence has only in words.

use super::{Memory, Tracer, Verb};
use crate::fault::{self, Actor, Fault, Mistake, PipelineFault, Region, UnsetUse, wording};
use crate::memory::Element;
use crate::race::Mode;
use crate::thread::Party;
use crate::unset::{Cause, Origin, Origins};
use crate::{Finding, ptx::Space};
use serde::Serialize;

/// So many reads of unset memory are kept, in case their values later reach an output.
const MOST_ORIGINS: usize = 16;

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Suspect {
    /// Words that the finding's message has.
    clue: String,
    threads: Vec<Involved>,
    /// An array, and a byte that may lie outside it.
    element: Option<(usize, i64)>,
}

#[derive(Clone, Debug, Serialize)]
struct Involved {
    block: u64,
    thread: usize,
    site: usize,
    verb: Option<Verb>,
}

impl Tracer {
    /// Notes who took part in each fault. This must come before they are put into words.
    pub fn suspect(&mut self, faults: &[Fault]) {
        self.trace.suspects = faults.iter().map(|it| self.of_fault(it)).collect();
    }

    /// Ties those suspects to their `findings`, and adds the unset values that stay in memory.
    pub fn name_suspects(&mut self, findings: &[Finding], origins: &Origins) {
        for (suspect, finding) in self.trace.suspects.iter_mut().zip(findings) {
            suspect.clue.clone_from(&finding.message);
        }
        for origin in origins.iter().take(MOST_ORIGINS) {
            let suspect = self.of_origin(origin);
            if suspect.element.is_some() {
                let (_, clue, _) = wording::unset_origin(origin);
                self.trace.suspects.push(Suspect { clue, ..suspect });
            }
        }
    }

    fn of_fault(&mut self, fault: &Fault) -> Suspect {
        match fault {
            Fault::Race(race) => {
                let parties = [race.later, race.earlier].map(|(it, mode)| (it, Some(mode.into())));
                let memory = match race.space {
                    Space::Shared => Memory::Shared,
                    _ => Memory::Global,
                };
                self.involve(&parties, Some((&race.element, memory)))
            }
            Fault::Thread(
                party,
                Mistake::Stray {
                    verb,
                    element,
                    region,
                    ..
                },
            ) => {
                let memory = match region {
                    Region::Global => Memory::Global,
                    Region::DynamicShared | Region::Declared => Memory::Local,
                };
                self.involve(&[(*party, Some((*verb).into()))], Some((element, memory)))
            }
            Fault::Thread(party, Mistake::LeavesRow { row, .. }) => {
                self.involve(&[(*party, None)], Some((row, Memory::Local)))
            }
            Fault::SkippedBarrier { waiter, skipper } => {
                self.involve(&[(*waiter, None), (*skipper, None)], None)
            }
            Fault::Thread(party, _)
            | Fault::StuckBarrier { waiter: party, .. }
            | Fault::AbsentLane { waiter: party, .. } => self.involve(&[(*party, None)], None),
            Fault::Pipeline(PipelineFault::Clash(clash)) => {
                let verb = |actor: Actor| {
                    if actor.writes() {
                        Verb::Writes
                    } else {
                        Verb::Reads
                    }
                };
                let parties =
                    [clash.later, clash.earlier].map(|(it, actor)| (it, Some(verb(actor))));
                self.involve(&parties, Some((&clash.place, Memory::Shared)))
            }
            Fault::Pipeline(fault) => self.involve(&[(fault.party(), None)], None),
            Fault::Unset(UnsetUse { origin, .. }) => self.of_origin(origin),
            Fault::Limit(..) => Suspect::default(),
        }
    }

    fn of_origin(&mut self, origin: &Origin) -> Suspect {
        let reading = |&thread| {
            let location = origin.location;
            [(Party { thread, location }, Some(Verb::Reads))]
        };
        match &origin.cause {
            // An earlier launch has other threads, and may have other lines.
            _ if !self.is_of(&origin.scene) => Suspect::default(),
            Cause::Memory { element, reader } => {
                self.involve(&reading(reader), Some((element, Memory::Local)))
            }
            Cause::Shuffle { reader, .. } => self.involve(&reading(reader), None),
            Cause::Variable(_) => Suspect::default(),
        }
    }

    /// The element's memory counts only if no step has touched its array, and that is not shared.
    fn involve(
        &mut self,
        parties: &[(Party, Option<Verb>)],
        element: Option<(&Element, Memory)>,
    ) -> Suspect {
        let involved = |&(Party { thread, location }, verb): &(Party, _)| Involved {
            block: thread.block.0,
            thread: thread.index.0,
            site: self.line(location.line),
            verb,
        };
        Suspect {
            clue: String::new(),
            threads: parties.iter().map(involved).collect(),
            element: element
                .map(|(it, memory)| (self.array(&it.array, memory, it.width), it.offset)),
        }
    }
}

impl From<Mode> for Verb {
    fn from(mode: Mode) -> Verb {
        match mode {
            Mode::Read | Mode::Poll | Mode::AtomicRead => Verb::Reads,
            Mode::Write | Mode::VolatileWrite | Mode::Copy => Verb::Writes,
            Mode::Atomic | Mode::BlockAtomic => Verb::Updates,
        }
    }
}

impl From<fault::Verb> for Verb {
    fn from(verb: fault::Verb) -> Verb {
        match verb {
            fault::Verb::Read => Verb::Reads,
            fault::Verb::Write => Verb::Writes,
            fault::Verb::Update => Verb::Updates,
        }
    }
}
