//! The names and shapes of variables, from the DWARF sections of a `-G` build.
//!
//! They sharpen messages and bounds, and nothing depends on them: what cannot be read is left out.

use super::{Data, Source};
use std::collections::HashMap;

/// What the source code says of a variable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    pub name: String,
    /// The number of its file, and its line.
    pub position: (u32, u32),
    /// The size of one element; zero if unknown.
    pub element: u32,
    /// The length of each dimension; none for a scalar.
    pub dimensions: Vec<u32>,
}

impl Declared {
    /// Its size; zero if unknown.
    pub fn bytes(&self) -> u32 {
        self.dimensions
            .iter()
            .fold(self.element, |bytes, &length| bytes.saturating_mul(length))
    }
}

/// The declared variables, by where the compiler put them.
#[derive(Debug, Default)]
pub struct Declarations<'a> {
    /// By symbol and offset.
    pub in_memory: HashMap<(&'a str, u32), Declared>,
    /// By function and register.
    pub in_registers: HashMap<(String, String), Declared>,
    /// The calls that were inlined, outermost first, by the label at which their code begins.
    pub inlined: HashMap<&'a str, Vec<Inlined<'a>>>,
}

/// A call whose code stands in the caller's.
#[derive(Clone, Copy, Debug)]
pub struct Inlined<'a> {
    /// The label at which its code ends.
    pub end: &'a str,
    /// The number of the caller's file, and its line.
    pub position: (u32, u32),
}

const TAG_ARRAY: u64 = 0x01;
const TAG_POINTERS: [u64; 3] = [0x0f, 0x10, 0x42];
const TAG_INLINED: u64 = 0x1d;
const TAG_SUBRANGE: u64 = 0x21;
const TAG_FUNCTION: u64 = 0x2e;
const LOCATION: u64 = 0x02;
const NAME: u64 = 0x03;
const BYTE_SIZE: u64 = 0x0b;
const LOW_ADDRESS: u64 = 0x11;
const HIGH_ADDRESS: u64 = 0x12;
const UPPER_BOUND: u64 = 0x2f;
const ABSTRACT_ORIGIN: u64 = 0x31;
const COUNT: u64 = 0x37;
const FILE: u64 = 0x3a;
const LINE: u64 = 0x3b;
const SPECIFICATION: u64 = 0x47;
const TYPE: u64 = 0x49;
const CALL_FILE: u64 = 0x58;
const CALL_LINE: u64 = 0x59;
const LINKAGE_NAME: u64 = 0x2007;
const OP_ADDRESS: u64 = 0x03;
const OP_PLUS: u64 = 0x23;
const OP_REGISTER: u64 = 0x90;
/// The most attributes of an entry, dimensions of an array, links of a type and homes of a variable.
const CHAIN: usize = 32;

#[derive(Clone, Copy)]
struct Reader<'d, 'a> {
    data: &'d Data<'a>,
    at: usize,
}

impl<'d> Reader<'d, '_> {
    fn bytes(&mut self, count: usize) -> Option<&'d [u8]> {
        let bytes = self.data.bytes.get(self.at..)?.get(..count)?;
        self.at += count;
        Some(bytes)
    }

    fn fixed(&mut self, count: usize) -> Option<u64> {
        Some(
            self.bytes(count)?
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u64::from(byte)),
        )
    }

    fn leb128(&mut self) -> Option<u64> {
        let count = self
            .data
            .bytes
            .get(self.at..)?
            .iter()
            .position(|byte| byte & 0x80 == 0)?
            + 1;
        Some(
            self.bytes(count)?
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)),
        )
    }

    fn attribute(&mut self, form: u64) -> Option<Value<'d>> {
        let length = match form {
            0x0b | 0x0c | 0x11 => return self.fixed(1).map(Value::Number),
            0x05 | 0x12 => return self.fixed(2).map(Value::Number),
            0x06 | 0x0e | 0x13 | 0x17 => return self.fixed(4).map(Value::Number),
            0x01 => return self.bytes(8).map(|_| Value::Address(self.at - 8)),
            0x07 | 0x10 | 0x14 => return self.fixed(8).map(Value::Number),
            0x0d | 0x0f | 0x15 => return self.leb128().map(Value::Number),
            0x19 => return Some(Value::Number(1)),
            0x08 => {
                let length = self
                    .data
                    .bytes
                    .get(self.at..)?
                    .iter()
                    .position(|&byte| byte == 0)?;
                return Some(Value::Text(&self.bytes(length + 1)?[..length]));
            }
            0x0a => self.fixed(1)?,
            0x03 => self.fixed(2)?,
            0x04 => self.fixed(4)?,
            0x09 | 0x18 => self.leb128()?,
            _ => return None,
        };
        let start = self.at;
        self.bytes(length as usize)
            .map(|_| Value::Block(start, self.at))
    }

    /// The register that a location expression names: its letters are packed into a number.
    fn register(mut self) -> Option<String> {
        (self.fixed(1)? == OP_REGISTER).then_some(())?;
        Some(String::from_utf8_lossy(&self.leb128()?.to_be_bytes()).replace('\0', ""))
    }
}

#[derive(Clone, Copy)]
enum Value<'d> {
    Number(u64),
    Text(&'d [u8]),
    /// Where in the section an address stands.
    Address(usize),
    /// The start and end of a location expression.
    Block(usize, usize),
}

struct Entry<'d> {
    offset: usize,
    tag: u64,
    attributes: Vec<(u64, Value<'d>)>,
}

/// The entries of `.debug_info`, in order.
struct Entries<'d>(Vec<Entry<'d>>);

impl<'d> Entries<'d> {
    /// Reads until the section ends or stops making sense.
    fn read(&mut self, abbreviations: &Data, info: &'d Data) -> Option<()> {
        let mut layouts = HashMap::new();
        let mut reader = Reader {
            data: abbreviations,
            at: 0,
        };
        while let code @ 1.. = reader.leb128()? {
            let (tag, _has_children) = (reader.leb128()?, reader.fixed(1)?);
            let mut forms = Vec::new();
            while let pair @ (1.., _) = (reader.leb128()?, reader.leb128()?) {
                (forms.len() < CHAIN).then(|| forms.push(pair))?;
            }
            layouts.insert(code, (tag, forms));
        }
        const HEADER: usize = 11;
        let mut reader = Reader {
            data: info,
            at: HEADER,
        };
        loop {
            let offset = reader.at;
            if let code @ 1.. = reader.leb128()? {
                let (tag, forms) = layouts.get(&code)?;
                let values = forms
                    .iter()
                    .map(|&(name, form)| Some((name, reader.attribute(form)?)));
                self.0.push(Entry {
                    offset,
                    tag: *tag,
                    attributes: values.collect::<Option<_>>()?,
                });
            }
        }
    }

    fn own(&self, entry: usize, name: u64) -> Option<Value<'d>> {
        self.0[entry]
            .attributes
            .iter()
            .find(|pair| pair.0 == name)
            .map(|pair| pair.1)
    }

    fn at(&self, reference: Value) -> Option<usize> {
        let Value::Number(offset) = reference else {
            return None;
        };
        self.0
            .binary_search_by_key(&offset, |entry| entry.offset as u64)
            .ok()
    }

    /// An attribute of the entry, or of the declaration that it is an instance of.
    fn get(&self, entry: usize, name: u64) -> Option<Value<'d>> {
        let original = |&entry: &usize| {
            self.at(self
                .own(entry, ABSTRACT_ORIGIN)
                .or(self.own(entry, SPECIFICATION))?)
        };
        std::iter::successors(Some(entry), original)
            .take(3)
            .find_map(|entry| self.own(entry, name))
    }

    fn number(&self, entry: usize, name: u64) -> Option<u32> {
        let Value::Number(number) = self.get(entry, name)? else {
            return None;
        };
        number.try_into().ok()
    }

    fn text(&self, entry: usize, name: u64) -> Option<String> {
        let Value::Text(text) = self.get(entry, name)? else {
            return None;
        };
        Some(String::from_utf8_lossy(&text[..text.len().min(1024)]).into_owned())
    }

    /// An inlined call, and the label at which its code begins.
    fn inlined<'a>(&self, entry: usize, info: &Data<'a>) -> Option<(&'a str, Inlined<'a>)> {
        (self.0[entry].tag == TAG_INLINED).then_some(())?;
        let label = |name| match self.own(entry, name)? {
            Value::Address(at) => info.symbols.get(&at).copied(),
            _ => None,
        };
        let position = (
            self.number(entry, CALL_FILE)?,
            self.number(entry, CALL_LINE)?,
        );
        Some((
            label(LOW_ADDRESS)?,
            Inlined {
                end: label(HIGH_ADDRESS)?,
                position,
            },
        ))
    }

    fn declared(&self, variable: usize) -> Option<Declared> {
        let position = (self.number(variable, FILE)?, self.number(variable, LINE)?);
        let mut declared = Declared {
            name: self.text(variable, NAME)?,
            position,
            ..Default::default()
        };
        let type_of = |&entry: &usize| self.at(self.get(entry, TYPE)?);
        for ty in std::iter::successors(type_of(&variable), type_of).take(CHAIN) {
            if self.0[ty].tag == TAG_ARRAY {
                let ranges = (ty + 1..self.0.len()).take_while(|&e| self.0[e].tag == TAG_SUBRANGE);
                declared.dimensions.extend(ranges.take(CHAIN).map(|range| {
                    let bound = || self.number(range, UPPER_BOUND)?.checked_add(1);
                    self.number(range, COUNT).or_else(bound).unwrap_or(0)
                }));
            } else if let Some(bytes) = self
                .number(ty, BYTE_SIZE)
                .or(TAG_POINTERS.contains(&self.0[ty].tag).then_some(8))
            {
                declared.element = bytes;
                break;
            }
        }
        Some(declared)
    }
}

/// The symbol and offset that a location expression names.
fn memory<'a>(mut reader: Reader<'_, 'a>, end: usize) -> Option<(&'a str, u32)> {
    (reader.fixed(1)? == OP_ADDRESS).then_some(())?;
    let symbol = reader.data.symbols.get(&reader.at)?;
    reader.fixed(8)?;
    let offset = if reader.at < end && reader.fixed(1)? == OP_PLUS {
        reader.leb128()?
    } else {
        0
    };
    (reader.at == end).then_some((symbol, offset.try_into().ok()?))
}

/// The registers of a list in `.debug_loc`.
fn registers(mut reader: Reader) -> impl Iterator<Item = String> {
    let next = move || {
        reader.data.symbols.get(&reader.at)?;
        reader.bytes(16)?;
        let length = reader.fixed(2)?;
        let register = reader.register();
        reader.bytes(length as usize).map(|_| register)
    };
    std::iter::from_fn(next).take(CHAIN).flatten()
}

/// Reads what the module's debug sections say of its variables.
pub fn declarations<'a>(source: &Source<'a>) -> Declarations<'a> {
    let missing = Data::default();
    let section = |name| source.sections.get(name).unwrap_or(&missing);
    let (info, lists) = (section(".debug_info"), section(".debug_loc"));
    let mut entries = Entries(Vec::new());
    entries.read(section(".debug_abbrev"), info);

    let mut found = Declarations::default();
    let mut function = String::new();
    for entry in 0..entries.0.len() {
        if entries.0[entry].tag == TAG_FUNCTION {
            function = entries.text(entry, LINKAGE_NAME).unwrap_or_default();
        }
        if let Some((start, call)) = entries.inlined(entry, info) {
            found.inlined.entry(start).or_default().push(call);
        }
        let Some(location) = entries.own(entry, LOCATION) else {
            continue;
        };
        let Some(declared) = entries.declared(entry) else {
            continue;
        };
        let homes = match location {
            Value::Block(at, end) => {
                let reader = Reader { data: info, at };
                if let Some(place) = memory(reader, end) {
                    // Variables that are never alive together may share a place.
                    let known = found
                        .in_memory
                        .entry(place)
                        .or_insert_with(|| declared.clone());
                    if declared.bytes() > known.bytes() {
                        *known = declared.clone();
                    }
                }
                Vec::from_iter(reader.register())
            }
            Value::Number(at) => registers(Reader {
                data: lists,
                at: at as usize,
            })
            .collect(),
            Value::Text(_) | Value::Address(_) => Vec::new(),
        };
        for register in homes {
            found
                .in_registers
                .entry((function.clone(), register))
                .or_insert(declared.clone());
        }
    }
    found
}

/// The name that the source gives to a mangled variable: `tile` for `_ZZ6matmulE4tile`.
pub fn demangle(symbol: &str) -> &str {
    // The optimiser may split an array into `name_$_0`, `name_$_1` and so on.
    let symbol = symbol.split("_$_").next().unwrap_or(symbol);
    let Some(mangled) = symbol.strip_prefix("_Z").filter(|rest| rest.len() < 4096) else {
        return symbol;
    };
    // The name is the last `<length><letters>`, followed at most by `E` or a number such as `_0`.
    let name_at = |start: usize| {
        let rest = mangled.get(start..)?;
        let letters = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let length = rest[..rest.len() - letters.len()].parse().ok()?;
        let (name, tail) = letters.split_at_checked(length)?;
        let numbered = tail.starts_with('_') && tail.trim_matches('_').parse::<u32>().is_ok();
        (length > 0 && (numbered || ["", "E"].contains(&tail))).then_some(name)
    };
    let after_scope = |start: &usize| mangled.as_bytes()[..*start].ends_with(b"E");
    let starts = 0..mangled.len();
    starts
        .clone()
        .rev()
        .filter(after_scope)
        .chain(starts.rev())
        .find_map(name_at)
        .unwrap_or(symbol)
}
