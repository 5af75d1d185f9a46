//! The functions and the types that a file or an `impl` block defines.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ops::Range,
};

use crate::{
    kept::Kept,
    words::{Word, Words, is_among},
};

pub(crate) struct Outline {
    pub words: Words,
    pub vocabulary: HashSet<String>,
    pub functions: Vec<Definition>,
    /// Positions in `functions`.
    pub by_name: HashMap<String, Vec<usize>>,
    pub types: Vec<TypeDefinition>,
    /// The names of all type parameters.
    pub generics: HashSet<String>,
}

/// A function with a body.
pub(crate) struct Definition {
    /// From its name to the end of its body.
    pub place: Range<usize>,
    pub owner: Option<Owner>,
    /// The index of the brace around it, or around its `impl` block.
    pub module: Option<usize>,
    /// With `self`, if it is a method.
    pub inputs: Vec<Member>,
    /// All between the inputs and the body.
    pub output: Words,
    pub body: Words,
    /// Every method of an `impl` block asks this of every other.
    pub kept: OnceCell<Kept>,
}

/// The type of an `impl` block.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Owner {
    pub name: String,
    /// The whole type, but for lifetimes.
    pub ty: Words,
    pub module: Option<usize>,
}

/// A struct, an enum or an alias.
pub(crate) struct TypeDefinition {
    pub name: String,
    /// The index of the brace around it.
    pub module: Option<usize>,
    pub words: Words,
    pub is_alias: bool,
    /// Those of a struct that any code beside it can name, without an error or a warning.
    pub fields: Vec<Member>,
}

/// A parameter or a field. The name is empty for a pattern.
pub(crate) struct Member {
    pub name: String,
    pub ty: Words,
}

impl Member {
    fn of(words: &Words) -> Self {
        let colon = words.each(":").next();
        let before = colon.map_or("", |colon| colon.at(-1));
        let is_receiver = words.is_used("self") && !words.has("pub");
        let name = if is_receiver { "self" } else { before };
        let start = colon.map_or(0, |colon| colon.index() + 1);
        Self {
            name: name.replace([')', '}', ']'], ""),
            ty: words.part(start..words.len()),
        }
    }

    pub fn is_reference(&self) -> bool {
        self.ty.get(0).text() == "&"
    }
}

impl Outline {
    pub fn of(words: Words) -> Self {
        let (mut functions, mut types) = (Vec::new(), Vec::new());
        let mut by_name = HashMap::<_, Vec<_>>::new();
        // Each open brace, and the `impl` block that it belongs to.
        let mut braces: Vec<(usize, Option<Owner>)> = Vec::new();
        let mut next_owner = None;
        for word in words.iter() {
            let module = braces.last().map(|brace| brace.0);
            match word.text() {
                "{" => braces.push((word.index(), next_owner.take())),
                "}" => drop(braces.pop()),
                "impl" if matches!(word.at(-1), "" | "{" | "}" | ";" | "]" | "unsafe") => {
                    next_owner = owner(word, module);
                }
                "fn" => {
                    let block = braces.last().and_then(|brace| brace.1.as_ref());
                    if let Some(function) = definition(word, block, module) {
                        let named = by_name.entry(word.at(1).to_owned()).or_default();
                        named.push(functions.len());
                        functions.push(function);
                    }
                }
                "struct" | "enum" | "type" => types.extend(type_definition(word, module)),
                _ => {}
            }
        }
        let lists = words
            .each("<")
            .filter(|it| it.at(-1) == "impl" || is_among(it.at(-2), "fn struct trait"));
        Self {
            generics: lists.flat_map(generics).map(str::to_owned).collect(),
            vocabulary: words.iter().map(|word| word.text().to_owned()).collect(),
            words,
            functions,
            by_name,
            types,
        }
    }

    /// The innermost one.
    pub fn function_around(&self, index: usize) -> Option<&Definition> {
        (self.functions.iter()).rfind(|function| function.place.contains(&index))
    }
}

/// The words of an item's head that are in no brackets, angle ones included, up to `{` or `;`.
fn head(keyword: Word<'_>) -> Vec<Word<'_>> {
    let (mut found, mut depth) = (Vec::new(), 0);
    for word in keyword.onwards().skip(1) {
        depth += i32::from(word.text() == "<");
        if depth == 0 || word.text() == ";" {
            found.push(word);
            if matches!(word.text(), "{" | ";") {
                break;
            }
        }
        depth -= i32::from(word.text() == ">");
    }
    found
}

/// The first word of each parameter in these angle brackets.
fn generics(bracket: Word<'_>) -> Vec<&str> {
    let (mut found, mut depth) = (Vec::new(), 0);
    for word in bracket.onwards() {
        depth += i32::from(word.text() == "<") - i32::from(word.text() == ">");
        if depth == 0 {
            break;
        } else if depth == 1 && is_among(word.text(), "< ,") {
            found.push(word.at(1));
        }
    }
    found
}

/// Whether a use of what has these attributes may be an error or a warning.
fn is_restricted(code: &Words) -> bool {
    (code.iter()).any(|word| word.at(-1) == "[" && is_among(word.text(), "cfg cfg_attr deprecated"))
}

fn owner(keyword: Word<'_>, module: Option<usize>) -> Option<Owner> {
    let head = head(keyword);
    let start = head.iter().rposition(|word| word.text() == "for");
    let ty = &head[start.map_or(0, |at| at + 1)..];
    let len = ty.iter().position(|it| is_among(it.text(), "where {"))?;
    let whole = keyword.words().part(ty[0].index()..ty[len].index());
    let whole = whole.iter().filter(|it| !it.text().starts_with('\''));
    let whole = Words::from(whole.map(|it| it.text().to_owned()).collect::<Vec<_>>());
    let last = ty[..len].last()?;
    Some(Owner {
        name: if last.is_name() {
            last.text().to_owned()
        } else {
            spelled(&whole)
        },
        ty: whole,
        module,
    })
}

/// A type that has no name, such as a slice or a tuple.
fn spelled(ty: &Words) -> String {
    let mut text = String::new();
    for word in ty.iter() {
        if is_among(word.at(-1), ", ; mut dyn const") {
            text.push(' ');
        }
        text.push_str(word.text());
    }
    text
}

fn definition(
    keyword: Word<'_>,
    block: Option<&Owner>,
    module: Option<usize>,
) -> Option<Definition> {
    let (words, head) = (keyword.words(), head(keyword));
    let inputs = head.get(1).filter(|word| word.text() == "(")?;
    let body = head.last().filter(|word| word.text() == "{")?;
    let end = body.partner().index() + 1;
    Some(Definition {
        place: keyword.index() + 1..end,
        owner: block.cloned(),
        module: block.map_or(module, |block| block.module),
        inputs: members(*inputs).iter().map(Member::of).collect(),
        output: words.part(inputs.partner().index() + 1..body.index()),
        body: words.part(body.index()..end),
        kept: OnceCell::new(),
    })
}

fn type_definition(keyword: Word<'_>, module: Option<usize>) -> Option<TypeDefinition> {
    let (words, head) = (keyword.words(), head(keyword));
    let last = *head.last()?;
    let attributes = words.part(keyword.statement().start..keyword.index());
    let mut fields = Vec::new();
    if keyword.text() == "struct" && !is_restricted(&attributes) {
        if last.text() == "{" {
            let named = members(last).into_iter().filter(|it| !is_restricted(it));
            fields.extend(named.map(|it| Member::of(&it)));
        } else if let Some(bracket) = head.get(1).filter(|it| it.text() == "(") {
            // A field that is not compiled changes the numbers of the later ones.
            let numbered = members(*bracket)
                .into_iter()
                .take_while(|it| !is_restricted(it));
            fields.extend(numbered.enumerate().map(|(index, ty)| Member {
                name: index.to_string(),
                ty,
            }));
        }
    }
    Some(TypeDefinition {
        name: keyword.at(1).to_owned(),
        module,
        words: words.part(keyword.index() + 2..last.partner().index() + 1),
        is_alias: keyword.text() == "type",
        fields,
    })
}

/// The parameters or the fields in these brackets.
fn members(bracket: Word<'_>) -> Vec<Words> {
    let (mut found, mut depth, mut start) = (Vec::new(), 0, bracket.index() + 1);
    let end = bracket.partner().index();
    for word in bracket.step(1).onwards() {
        depth += i32::from(word.text() == "<") - i32::from(word.text() == ">");
        if depth == 0 && word.text() == "," {
            found.push(word.words().part(start..word.index()));
            start = word.index() + 1;
        }
    }
    found.extend((start < end).then(|| bracket.words().part(start..end)));
    found
}
