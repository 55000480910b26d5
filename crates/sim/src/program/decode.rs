//! Decodes one PTX instruction. Whatever is not fully understood gives `None`.

use super::builder::{Builder, Named, stack_offset};
use super::{Op, Register, Special, ZERO, access};
use crate::alu::{self, Formula, wide};
use crate::memory::address;
use crate::ptx::{Class, Opcode, Operand, Space, Type};

/// What only the opcodes that came with Hopper have in them.
const HOPPER_MARKS: [&str; 12] = [
    "wgmma",
    ".bulk",
    "cluster",
    "mapa",
    "getctarank",
    "_tx",
    "try_wait",
    "proxy.async",
    "stmatrix",
    "elect",
    "setmaxnreg",
    "griddepcontrol",
];

impl<'a> Builder<'_, '_, 'a> {
    pub fn decode(
        &mut self,
        guard: &Option<Operand<'a>>,
        text: &str,
        operands: &[Operand<'a>],
    ) -> Option<()> {
        if let Some(guard) = guard {
            let (Operand::Name(name, _) | Operand::Not(name)) = *guard else {
                return None;
            };
            let Named::Register(predicate, _) = self.look_up(name)? else {
                return None;
            };
            self.guard = Some((predicate, matches!(guard, Operand::Name(..))));
        }
        if let (Some(start), Some(_)) = (stack_offset(text, operands), self.depot) {
            let address = self.depot_address(start, 0)?;
            return self.assign(&operands[0], address);
        }
        if !self.linker.program.is_for_hopper && HOPPER_MARKS.iter().any(|mark| text.contains(mark))
        {
            return None;
        }
        let opcode = &mut Opcode::new(text);
        match opcode.name {
            "mov" => self.transfer(opcode.only_type()?, operands)?,
            "ld" | "ldu" => self.load(opcode, operands)?,
            "st" => self.store(opcode, operands)?,
            "atom" | "red" => self.atomic(opcode, operands)?,
            "cp" => self.copy(opcode, operands)?,
            "ldmatrix" => self.load_matrix(opcode, operands)?,
            "stmatrix" => self.store_matrix(opcode, operands)?,
            "wgmma" => self.warpgroup(opcode, operands)?,
            "mapa" | "getctarank" => self.cluster_address(opcode, operands)?,
            "cvta" | "isspacep" => self.space(opcode, operands)?,
            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" => self.jump(opcode, operands)?,
            "call" => self.call(opcode, operands)?,
            "barrier" if text.contains(".cluster") => self.cluster_barrier(opcode)?,
            "bar" | "barrier" if !text.contains(".warp") => self.barrier(opcode, operands)?,
            "bar" | "shfl" | "vote" | "match" | "redux" | "elect" => {
                self.collective(opcode, operands)?
            }
            "wmma" => self.fragments(opcode, operands)?,
            "mbarrier" => self.memory_barrier(opcode, operands)?,
            "mma" => self.multiply(opcode, operands)?,
            "fence" if text.starts_with("fence.proxy.async") => {
                if opcode.space() != Space::Global {
                    self.emit(Op::ProxyFence, [], []);
                }
                opcode.drop_modifiers();
            }
            // A barrier that has been set up, or a map that has been written, needs no more here.
            "fence" if text.contains(".mbarrier_init") || text.contains(".tensormap") => {
                return Some(());
            }
            "membar" | "fence" => {
                opcode.choose(&["sc", "acq_rel", "release", "acquire"]);
                self.emit(Op::Fence(access::scope(opcode)), [], []);
            }
            "activemask" => {
                let outputs = self.destination(operands.first()?)?;
                self.emit(Op::Special(Special::ActiveMask), [], outputs);
            }
            "nanosleep" | "prefetch" | "prefetchu" | "pmevent" | "applypriority" | "setmaxnreg"
            | "griddepcontrol" => return Some(()),
            "createpolicy" => return self.assign(operands.first()?, [ZERO; 2]),
            "addc" | "subc" | "madc" => self.chained(opcode, operands)?,
            _ if text.contains(".cc.") => self.chained(opcode, operands)?,
            _ => self.arithmetic(opcode, text, operands)?,
        }
        opcode.is_understood().then_some(())
    }

    fn arithmetic(
        &mut self,
        opcode: &mut Opcode,
        text: &str,
        operands: &[Operand<'a>],
    ) -> Option<()> {
        let formula = alu::formula(opcode)?;
        let (result, sources) = operands.split_first()?;
        (sources.len() == formula.operands.len()).then_some(())?;
        let values = sources
            .iter()
            .zip(&formula.operands)
            .map(|(source, &ty)| self.source(source, ty));
        let values: Vec<_> = values.collect::<Option<_>>()?;
        if let [first, second] = result.members() {
            return self.compare_twice(text, &values, [first, second]);
        }
        let outputs = self.destination(result)?;
        let wide = wide::find(text).filter(|_| outputs.len() == 1 || formula.result.bits == 64);
        self.emit(
            Op::Compute(Box::new(formula), wide),
            values.as_flattened(),
            outputs,
        );
        Some(())
    }

    /// `setp p|q`: the second result is for the negated comparison, or for a pair's high half.
    fn compare_twice(
        &mut self,
        text: &str,
        values: &[[Register; 2]],
        results: [&Operand<'a>; 2],
    ) -> Option<()> {
        let (relation, rest) = text.strip_prefix("setp.")?.split_once('.')?;
        let logic = ["and", "or", "xor"]
            .into_iter()
            .find(|logic| rest.starts_with(logic));
        let plain = format!(
            "setp.{relation}.{}",
            &rest[logic.map_or(0, |logic| logic.len() + 1)..]
        );
        let compared = self.evaluate(&plain, values.get(..2)?)?;
        let sixteen = self.constant(16);
        let second = match text.ends_with("x2") {
            true => self.evaluate("shr.u32", &[compared, sixteen])?,
            false => self.evaluate("not.pred", &[compared])?,
        };
        let mut outcomes = [compared, second];
        if let Some(logic) = logic {
            for outcome in &mut outcomes {
                *outcome = self.evaluate(&format!("{logic}.pred"), &[*outcome, *values.get(2)?])?;
            }
        }
        results
            .into_iter()
            .zip(outcomes)
            .try_for_each(|(result, outcome)| self.assign(result, outcome))
    }

    /// The extended-precision instructions, which take or leave a carry.
    fn chained(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        let ty = opcode.only_type().filter(|ty| ty.is_integer())?;
        let (result, sources) = operands.split_first()?;
        let values: Vec<_> = sources
            .iter()
            .map(|source| self.source(source, ty))
            .collect::<Option<_>>()?;
        let (a, b) = match (opcode.name.trim_end_matches('c'), &values[..]) {
            ("add" | "sub", &[a, b]) => (a, b),
            ("mad", &[a, b, c]) => {
                let sign = if ty.class == Class::Signed { 's' } else { 'u' };
                let product = format!("mul.{}.{sign}{}", opcode.choose(&["lo", "hi"])?, ty.bits);
                (self.evaluate(&product, &[a, b])?, c)
            }
            _ => return None,
        };
        let subtract = opcode.name.starts_with("sub");
        let carry = match opcode.name.ends_with('c') {
            true => [self.carry, ZERO],
            false => self.constant(subtract.into()),
        };
        let link = [a, b, carry];
        let sum = self.apply(alu::with_carry(ty, subtract), None, &link);
        if opcode.take("cc") {
            let [carry, _] = self.apply(alu::carry_out(ty, subtract), None, &link);
            self.emit(Op::Move, [carry], [self.carry]);
        }
        self.assign(result, sum)
    }

    /// `mov`, which may also pack or unpack a vector.
    fn transfer(&mut self, ty: Type, operands: &[Operand<'a>]) -> Option<()> {
        let [to, from] = operands else { return None };
        let part = |count: usize| {
            Some(Type::unsigned(ty.bits / count as u32)).filter(|part| part.bits >= 8)
        };
        match (to.members(), from.members()) {
            ([_], [_]) => {
                let [low, high] = self.source(from, ty)?;
                self.assign(to, [low, if ty.bits == 64 { high } else { ZERO }])
            }
            ([_], parts @ ([_, _] | [_, _, _, _])) => {
                let words = self.pack(parts, part(parts.len())?)?;
                self.assign(to, [words[0], words.get(1).copied().unwrap_or(ZERO)])
            }
            (parts @ ([_, _] | [_, _, _, _]), [_]) => {
                let words = self.source(from, ty)?;
                self.unpack(parts, part(parts.len())?, &words)
            }
            _ => None,
        }
    }

    /// `cvta` and `isspacep`.
    fn space(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        let [result, source] = operands else {
            return None;
        };
        let spans_cluster = opcode.take("shared::cluster");
        let (narrowing, space) = (opcode.take("to"), opcode.space());
        let space = if spans_cluster { Space::Shared } else { space };
        let mut value = self.source(source, Type::U64)?;
        if opcode.name == "isspacep" {
            let test = move |[pointer, ..]: [u64; 4]| {
                let is_own =
                    |index| space != Space::Shared || address::split_visit(index).is_none();
                address::split(pointer)
                    .is_some_and(|(area, index)| {
                        area.space() == space && (spans_cluster || is_own(index))
                    })
                    .into()
            };
            value = self.apply(
                Formula::new(Type::PREDICATE, &[Type::U64], test),
                None,
                &[value],
            );
        } else if space == Space::Shared && !narrowing {
            let widen = |[pointer, ..]: [u64; 4]| address::widen_shared(pointer);
            value = self.apply(
                Formula::new(Type::U64, &[Type::U64], widen),
                Some(wide::WIDEN_SHARED),
                &[value],
            );
        }
        self.assign(result, value)
    }
}
