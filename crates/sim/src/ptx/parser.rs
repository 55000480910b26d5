//! Builds the syntax tree.

use super::lexer::{Lexer, is_name, literal, unquote};
use super::{Function, Operand, Position, Source, Statement, Type, Variable};

/// The most blocks that may be open inside a function.
const NESTING: usize = 64;

/// The most statements and members of lists in a module.
const ITEMS: usize = 1 << 22;

/// What was expected and not found.
pub type Parsed<T> = Result<T, &'static str>;

/// Parses a module, or says what is wrong with its text.
pub fn parse(text: &str) -> Result<Source<'_>, String> {
    let mut parser = Parser {
        tokens: Lexer::new(text),
        items: 0,
    };
    parser.module().map_err(|expected| {
        let found: String = parser.tokens.peek().chars().take(40).collect();
        format!(
            "line {} of the PTX has `{found}` in place of {expected}",
            parser.tokens.line()
        )
    })
}

pub struct Parser<'a> {
    pub tokens: Lexer<'a>,
    items: usize,
}

impl<'a> Parser<'a> {
    fn module(&mut self) -> Parsed<Source<'a>> {
        let mut source = Source::default();
        while !self.tokens.peek().is_empty() {
            if self.space().is_some() {
                source.variables.extend(self.declarations()?);
                continue;
            }
            let start = self.tokens.clone();
            match self.tokens.take() {
                ".visible" | ".extern" | ".weak" | ".common" | ";" => {}
                ".version" | ".address_size" => drop(self.operand()?),
                ".target" => {
                    let names = self.separated(Self::name)?.into_iter();
                    let numbers =
                        names.map(|name| name.trim_matches(|c: char| !c.is_ascii_digit()));
                    source.target = numbers.filter_map(|it| it.parse().ok()).max().unwrap_or(0);
                }
                ".pragma" | ".alias" => self.skip_statement()?,
                ".file" => {
                    let number = self.number()?;
                    source.files.insert(number, unquote(self.tokens.take()));
                    while self.tokens.accept(",") {
                        self.tokens.take();
                    }
                }
                ".section" => drop(source.sections.insert(self.tokens.take(), self.section()?)),
                kind @ (".entry" | ".func") => {
                    source.functions.extend(self.function(kind == ".entry")?);
                }
                _ => {
                    self.tokens = start;
                    return Err("a directive");
                }
            }
        }
        Ok(source)
    }

    fn function(&mut self, is_kernel: bool) -> Parsed<Option<Function<'a>>> {
        let results = self.parameters()?;
        let name = self.name()?;
        let parameters = self.parameters()?;
        let (mut max_threads, mut cluster, mut needs_cluster) = (None, None, false);
        let mut max_cluster = None;
        while !self.tokens.accept("{") {
            match self.tokens.take() {
                "" => return Err("a function's body"),
                ";" => return Ok(None),
                ".pragma" => self.skip_statement()?,
                ".maxntid" | ".reqntid" => {
                    let sides = self.separated(Self::number)?.into_iter().map(u64::from);
                    max_threads = sides.reduce(u64::saturating_mul);
                }
                ".reqnctapercluster" => {
                    let sides = self.separated(Self::number)?;
                    cluster = Some([0, 1, 2].map(|axis| sides.get(axis).copied().unwrap_or(1)));
                }
                ".maxclusterrank" => max_cluster = Some(self.number()?),
                ".explicitcluster" => needs_cluster = true,
                _ => {}
            }
        }
        Ok(Some(Function {
            name,
            is_kernel,
            results,
            parameters,
            max_threads,
            cluster,
            needs_cluster,
            max_cluster,
            body: self.body()?,
        }))
    }

    fn parameters(&mut self) -> Parsed<Vec<Variable<'a>>> {
        if !self.tokens.accept("(") || self.tokens.accept(")") {
            return Ok(Vec::new());
        }
        let parameters = self.separated(|parser| {
            let (space, ty, align) = parser.attributes()?;
            parser.declarator(space, ty, align)
        })?;
        self.expect(")")?;
        Ok(parameters)
    }

    fn body(&mut self) -> Parsed<Vec<Statement<'a>>> {
        let mut body = Vec::new();
        let mut depth = 0;
        loop {
            self.count_item()?;
            if self.tokens.accept("{") {
                depth += 1;
                if depth > NESTING {
                    return Err("less deeply nested blocks");
                }
                body.push(Statement::Open);
            } else if self.tokens.accept("}") {
                let Some(outer) = depth.checked_sub(1) else {
                    return Ok(body);
                };
                depth = outer;
                body.push(Statement::Close);
            } else if self.space().is_some() {
                body.extend(self.declarations()?.into_iter().map(Statement::Declare));
            } else if self.tokens.accept(".loc") {
                body.push(self.location()?);
            } else if self.tokens.accept(".pragma") {
                body.extend(
                    self.tokens
                        .peek()
                        .contains("nounroll")
                        .then_some(Statement::Rolled),
                );
                self.skip_statement()?;
            } else if [".callprototype", ".calltargets", ";"].contains(&self.tokens.peek()) {
                self.skip_statement()?;
            } else {
                body.push(self.label_or_instruction()?);
            }
        }
    }

    fn location(&mut self) -> Parsed<Statement<'a>> {
        let position = self.position()?;
        let mut caller = None;
        while self.tokens.accept(",") {
            match self.name()? {
                "inlined_at" => caller = Some(self.position()?),
                _ => drop(self.operand()?),
            }
        }
        Ok(Statement::Location(position, caller))
    }

    fn position(&mut self) -> Parsed<Position> {
        Ok([self.number()?, self.number()?, self.number()?])
    }

    fn label_or_instruction(&mut self) -> Parsed<Statement<'a>> {
        let guard = self
            .tokens
            .accept("@")
            .then(|| self.operand())
            .transpose()?;
        let word = self.name()?;
        if self.tokens.accept(":") {
            return Ok(match self.tokens.accept(".branchtargets") {
                true => Statement::Targets(word, self.separated(Self::name)?),
                false => Statement::Label(word),
            });
        }
        let operands = match self.tokens.peek() {
            ";" => Some(Vec::new()),
            _ => self
                .separated(Self::compound)
                .ok()
                .filter(|_| self.tokens.peek() == ";"),
        };
        self.skip_statement()?;
        Ok(Statement::Instruction {
            guard,
            opcode: word,
            operands,
        })
    }

    fn compound(&mut self) -> Parsed<Operand<'a>> {
        if self.tokens.accept("[") {
            let mut address = self.operand()?;
            if self.tokens.accept(",") {
                self.expect("{")?;
                address = Operand::List([vec![address], self.separated(Self::operand)?].concat());
                self.expect("}")?;
            }
            self.expect("]")?;
            return Ok(Operand::Address(Box::new(address)));
        }
        for (open, close) in [("{", "}"), ("(", ")")] {
            if self.tokens.accept(open) {
                let empty = self.tokens.peek() == close;
                let members = if empty {
                    Vec::new()
                } else {
                    self.separated(Self::operand)?
                };
                self.expect(close)?;
                return Ok(Operand::List(members));
            }
        }
        let first = self.operand()?;
        Ok(if self.tokens.accept("|") {
            Operand::List(vec![first, self.operand()?])
        } else {
            first
        })
    }

    /// A name or a literal, and whatever integers are added to it.
    pub fn operand(&mut self) -> Parsed<Operand<'a>> {
        if self.tokens.accept("!") {
            return Ok(Operand::Not(self.name()?));
        }
        let mut operand = if self.tokens.accept("generic") {
            self.expect("(")?;
            let name = self.name()?;
            self.expect(")")?;
            Operand::Name(name, 0)
        } else if is_name(self.tokens.peek()) || self.tokens.peek().starts_with(".debug") {
            Operand::Name(self.tokens.take(), 0)
        } else {
            self.product()?
        };
        while self.tokens.accept("+") || self.tokens.peek() == "-" {
            match (&mut operand, self.product()?) {
                (Operand::Name(_, sum) | Operand::Integer(sum), Operand::Integer(term)) => {
                    *sum = sum.wrapping_add(term);
                }
                _ => return Err("an integer"),
            }
        }
        Ok(operand)
    }

    fn product(&mut self) -> Parsed<Operand<'a>> {
        let mut product = self.literal()?;
        while self.tokens.accept("*") {
            product = match (product, self.literal()?) {
                (Operand::Integer(a), Operand::Integer(b)) => Operand::Integer(a.wrapping_mul(b)),
                _ => return Err("an integer"),
            };
        }
        Ok(product)
    }

    fn literal(&mut self) -> Parsed<Operand<'a>> {
        let negative = self.tokens.accept("-");
        let literal = literal(self.tokens.peek()).ok_or("a number")?;
        self.tokens.take();
        Ok(match literal {
            Operand::Integer(value) if negative => Operand::Integer(value.wrapping_neg()),
            Operand::Single(bits) if negative => Operand::Single(bits ^ 1 << 31),
            Operand::Double(value) if negative => Operand::Double(-value),
            literal => literal,
        })
    }

    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.tokens.accept(",") {
            self.count_item()?;
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn count_item(&mut self) -> Parsed<()> {
        self.items += 1;
        (self.items < ITEMS)
            .then_some(())
            .ok_or("the end of a very long program")
    }

    pub fn name(&mut self) -> Parsed<&'a str> {
        is_name(self.tokens.peek())
            .then(|| self.tokens.take())
            .ok_or("a name")
    }

    pub fn integer(&mut self) -> Parsed<i64> {
        self.literal()?
            .literal(Type::U64)
            .map(|value| value as i64)
            .ok_or("a number")
    }

    pub fn number(&mut self) -> Parsed<u32> {
        self.integer()?.try_into().map_err(|_| "a smaller number")
    }

    pub fn expect(&mut self, mark: &'static str) -> Parsed<()> {
        self.tokens.accept(mark).then_some(()).ok_or(mark)
    }

    fn skip_statement(&mut self) -> Parsed<()> {
        while ![";", ""].contains(&self.tokens.peek()) {
            self.tokens.take();
        }
        self.expect(";")
    }
}
