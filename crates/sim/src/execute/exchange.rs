//! What shuffles, votes, matches and reductions compute.

use crate::alu;
use crate::lanes::{self, Lanes};
use crate::processor::vectorised;
use crate::program::{Collective, Shuffle, Vote};
use crate::unset::{OriginId, Taint, TrackedRow};

/// Sets the values, and whether each lane's source was in range. `absent` gives the origin of what
/// a lane reads from one that takes no part.
pub fn shuffle(
    mode: Shuffle,
    operands: &[&TrackedRow],
    lanes: Lanes,
    [result, in_range, ..]: &mut [TrackedRow; 4],
    mut absent: impl FnMut(usize, usize) -> OriginId,
) {
    let (values, steps, bounds) = (operands[0], operands[1], operands[2]);
    let mut sources = [0; 32];
    let doubtful = vectorised(
        #[inline(always)]
        || {
            for (lane, source) in sources.iter_mut().enumerate() {
                let (own, step, bounds) = (
                    lane as i32,
                    steps.values[lane] as i32 & 31,
                    bounds.values[lane] as i32,
                );
                let segment = bounds >> 8 & 31;
                let limit = own & segment | bounds & 31 & !segment;
                let wanted = match mode {
                    Shuffle::Up => own - step,
                    Shuffle::Down => own + step,
                    Shuffle::Butterfly => own ^ step,
                    Shuffle::Index => own & segment | step & !segment,
                };
                let is_valid = if mode == Shuffle::Up {
                    wanted >= limit
                } else {
                    wanted <= limit
                };
                *source = if is_valid { wanted } else { own } as u32;
                in_range.values[lane] = is_valid.into();
            }
            result.values = lanes::row(|lane| values.values[sources[lane] as usize % 32]);
            let sound = lanes - values.unset();
            Lanes::those(|lane| !sound.has(sources[lane] as usize % 32))
        },
    );
    for lane in lanes & (doubtful | steps.unset() | bounds.unset()) {
        let source = sources[lane] as usize % 32;
        let taint = match lanes.has(source) {
            true => values.taint(source),
            false => Taint {
                bits: u32::MAX,
                origin: absent(lane, source),
            },
        };
        result.set_taint(
            lane,
            steps.taint(lane).or(bounds.taint(lane)).smeared().or(taint),
        );
    }
}

/// The outcome of a vote other than a ballot.
pub fn tally(vote: Vote, yes: u32, voters: u32) -> u32 {
    match vote {
        Vote::All => (yes == voters).into(),
        Vote::Any => (yes > 0).into(),
        Vote::Uniform => (yes == 0 || yes == voters).into(),
        Vote::Count | Vote::Ballot => yes,
    }
}

pub fn vote(vote: Vote, predicates: &TrackedRow, lanes: Lanes) -> TrackedRow {
    let yes = lanes & Lanes::where_true(&predicates.values);
    let outcome = |yes: Lanes| match vote {
        Vote::Ballot => yes.mask(),
        _ => tally(vote, yes.count(), lanes.count()),
    };
    let mut result = TrackedRow::new([outcome(yes); 32]);
    if predicates.unset().meets(lanes) {
        // Unset votes matter only as far as they could change the outcome.
        let unset = lanes & Lanes::those(|lane| predicates.taint(lane).bits & 1 != 0);
        let taint = predicates
            .any_taint(unset)
            .with_bits(outcome(yes - unset) ^ outcome(yes | unset));
        lanes
            .into_iter()
            .for_each(|lane| result.set_taint(lane, taint));
    }
    result
}

/// `match` and `redux`.
pub fn combine(
    collective: &Collective,
    operands: &[&TrackedRow],
    lanes: Lanes,
    results: &mut [TrackedRow; 4],
) {
    if let Collective::Reduce(operation, ty) = *collective {
        let values = lanes
            .into_iter()
            .map(|lane| u64::from(operands[0].values[lane]));
        let total = alu::update(operation, ty, false)
            .and_then(|add| values.reduce(|a, b| add([a, b, 0, 0])));
        results[0].values = [total.unwrap_or(0) as u32; 32];
    } else {
        let by_low_word = lanes.groups(&operands[0].values);
        for (_, alike) in by_low_word.flat_map(|(_, lanes)| lanes.groups(&operands[1].values)) {
            if alike == lanes || *collective == Collective::MatchAny {
                results[0].set(alike, &[alike.mask(); 32]);
                results[1].set(alike, &[1; 32]);
            }
        }
    }
    let unset = lanes
        & operands
            .iter()
            .fold(Lanes::NONE, |unset, operand| unset | operand.unset());
    if unset.is_empty() {
        return;
    }
    let taint = operands
        .iter()
        .map(|operand| operand.any_taint(unset))
        .fold(Taint::default(), Taint::or);
    for lane in lanes {
        // A lane whose own value is set is in doubt only about the lanes whose values are not.
        let is_partly_known = *collective == Collective::MatchAny && !unset.has(lane);
        let taint = taint.with_bits(if is_partly_known {
            unset.mask()
        } else {
            u32::MAX
        });
        results[..2]
            .iter_mut()
            .for_each(|result| result.set_taint(lane, taint));
    }
}
