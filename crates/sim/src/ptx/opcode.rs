//! An opcode such as `ld.global.v4.f32`, taken apart.

use super::Space;

/// How a type's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Unsigned,
    Signed,
    Float,
    BrainFloat,
    TensorFloat,
}

/// A fundamental type. Untyped bits and predicates count as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
    /// Whether the bits hold two 16-bit values.
    pub paired: bool,
}

impl Type {
    pub const PREDICATE: Type = Type::unsigned(1);
    pub const U32: Type = Type::unsigned(32);
    pub const U64: Type = Type::unsigned(64);
    pub const F32: Type = Type::new(Class::Float, 32);

    pub const fn new(class: Class, bits: u32) -> Type {
        Type {
            class,
            bits,
            paired: false,
        }
    }

    pub const fn unsigned(bits: u32) -> Type {
        Type::new(Class::Unsigned, bits)
    }

    /// The type called `name`, without its dot.
    pub fn parse(name: &str) -> Option<Type> {
        let (class, bits) = match name {
            "pred" => return Some(Type::PREDICATE),
            "f16x2" | "bf16x2" => {
                let half = Type::parse(name.trim_end_matches("x2"))?;
                return Some(Type {
                    bits: 32,
                    paired: true,
                    ..half
                });
            }
            "bf16" => (Class::BrainFloat, "16"),
            "tf32" => (Class::TensorFloat, "32"),
            _ => match name.split_at_checked(1)? {
                ("b" | "u", bits) => (Class::Unsigned, bits),
                ("s", bits) => (Class::Signed, bits),
                ("f", bits @ ("16" | "32" | "64")) => (Class::Float, bits),
                _ => return None,
            },
        };
        let bits = bits
            .parse()
            .ok()
            .filter(|bits| [8, 16, 32, 64].contains(bits))?;
        Some(Type::new(class, bits))
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Unsigned | Class::Signed)
    }

    /// The type of one member of a pair, or else the type itself.
    pub fn member(self) -> Type {
        if self.paired {
            Type::new(self.class, 16)
        } else {
            self
        }
    }

    /// The bits that a value of this type occupies.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The integer that the low bits of `value` stand for.
    pub fn integer(self, value: u64) -> i128 {
        let spare = 64 - self.bits;
        match self.class {
            Class::Signed => ((value << spare) as i64 >> spare).into(),
            _ => (value & self.mask()).into(),
        }
    }

    /// The integer of this type that is nearest to `value`.
    pub fn saturate(self, value: i128) -> u64 {
        let lowest = if self.class == Class::Signed {
            -1 << (self.bits - 1)
        } else {
            0
        };
        value.clamp(lowest, lowest + i128::from(self.mask())) as u64
    }
}

/// A decoder takes the modifiers that it understands. Any left over make the instruction
/// unsupported, so that none is ignored by accident.
#[derive(Debug)]
pub struct Opcode<'a> {
    pub name: &'a str,
    pub types: Vec<Type>,
    modifiers: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Opcode<'a> {
        let mut parts = text.split('.');
        let name = parts.next().unwrap_or_default();
        let types = parts.clone().filter_map(Type::parse).collect();
        Opcode {
            name,
            types,
            modifiers: parts.filter(|part| Type::parse(part).is_none()).collect(),
        }
    }

    /// The type of an opcode that has exactly one.
    pub fn only_type(&self) -> Option<Type> {
        (self.types.len() == 1).then(|| self.types[0])
    }

    /// Takes the first modifier that is one of `choices`.
    pub fn choose(&mut self, choices: &[&str]) -> Option<&'a str> {
        let position = self
            .modifiers
            .iter()
            .position(|modifier| choices.contains(modifier))?;
        Some(self.modifiers.remove(position))
    }

    /// Takes `modifier`, if it is there.
    pub fn take(&mut self, modifier: &str) -> bool {
        self.choose(&[modifier]).is_some()
    }

    /// Takes the first modifier that `table` lists, and gives its meaning.
    pub fn look_up<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table
            .iter()
            .find(|(modifier, _)| self.take(modifier))
            .map(|&(_, meaning)| meaning)
    }

    /// Takes the first modifier that begins with `prefix`, and gives the rest of it.
    pub fn take_prefixed(&mut self, prefix: &str) -> Option<&'a str> {
        let position = self
            .modifiers
            .iter()
            .position(|it| it.starts_with(prefix))?;
        self.modifiers.remove(position).strip_prefix(prefix)
    }

    /// Takes all modifiers, of an instruction that has no effect whatever they are.
    pub fn drop_modifiers(&mut self) {
        self.modifiers.clear();
    }

    /// Takes the state space. An address itself tells which block of a cluster it leads to.
    pub fn space(&mut self) -> Space {
        let spaces = [
            ("global", Space::Global),
            ("const", Space::Constant),
            ("shared", Space::Shared),
            ("shared::cta", Space::Shared),
            ("shared::cluster", Space::Shared),
            ("local", Space::Local),
            ("param", Space::Parameter),
            ("param::entry", Space::Parameter),
            ("param::func", Space::Parameter),
        ];
        self.look_up(&spaces).unwrap_or(Space::Generic)
    }

    /// Takes the hints to caches, which change no result.
    pub fn drop_cache_hints(&mut self) {
        self.modifiers.retain(|modifier| {
            let operators = ["nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"];
            !(operators.contains(modifier) || ["L1", "L2"].iter().any(|l| modifier.starts_with(l)))
        });
    }

    /// Whether every modifier has been taken.
    pub fn is_understood(&self) -> bool {
        self.modifiers.is_empty()
    }
}
