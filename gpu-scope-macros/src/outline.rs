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
    /// It may not be compiled.
    pub is_conditional: bool,
    /// Every method of an `impl` block asks this of every other.
    pub kept: OnceCell<Kept>,
}

/// The type of an `impl` block.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Owner {
    pub name: String,
    /// The whole type, but for lifetimes.
    spelling: String,
    pub module: Option<usize>,
}

/// A struct, an enum or an alias.
pub(crate) struct TypeDefinition {
    pub name: String,
    /// The index of the brace around it.
    pub module: Option<usize>,
    pub words: Words,
    /// Those of a struct with named fields that are compiled whenever it is.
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
        let name = if words.has("self") { "self" } else { before };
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
        let mut braces: Vec<(usize, Option<(Owner, bool)>)> = Vec::new();
        let mut next_owner = None;
        for word in words.iter() {
            let module = braces.last().map(|brace| brace.0);
            match word.text() {
                "{" => braces.push((word.index(), next_owner.take())),
                "}" => drop(braces.pop()),
                "impl" if matches!(word.at(-1), "" | "{" | "}" | ";" | "]" | "unsafe") => {
                    next_owner = owner(word, module).map(|it| (it, is_conditional(word)));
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
        Self {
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

fn is_conditional(keyword: Word<'_>) -> bool {
    let before = (keyword.words()).part(keyword.statement().start..keyword.index());
    (before.iter()).any(|word| is_among(word.text(), "cfg cfg_attr test"))
}

fn owner(keyword: Word<'_>, module: Option<usize>) -> Option<Owner> {
    let head = head(keyword);
    let start = head.iter().rposition(|word| word.text() == "for");
    let ty = &head[start.map_or(0, |at| at + 1)..];
    let len = ty.iter().position(|it| is_among(it.text(), "where {"))?;
    let whole = keyword.words().part(ty[0].index()..ty[len].index());
    let spelling = whole.iter().map(Word::text);
    Some(Owner {
        name: ty[..len].last()?.text().to_owned(),
        spelling: spelling.filter(|it| !it.starts_with('\'')).collect(),
        module,
    })
}

fn definition(
    keyword: Word<'_>,
    block: Option<&(Owner, bool)>,
    module: Option<usize>,
) -> Option<Definition> {
    let (words, head) = (keyword.words(), head(keyword));
    let inputs = head.get(1).filter(|word| word.text() == "(")?;
    let body = head.last().filter(|word| word.text() == "{")?;
    let end = body.partner().index() + 1;
    Some(Definition {
        place: keyword.index() + 1..end,
        owner: block.map(|block| block.0.clone()),
        module: block.map_or(module, |block| block.0.module),
        inputs: members(*inputs).iter().map(Member::of).collect(),
        output: words.part(inputs.partner().index() + 1..body.index()),
        body: words.part(body.index()..end),
        kept: OnceCell::new(),
        is_conditional: is_conditional(keyword) || block.is_some_and(|block| block.1),
    })
}

fn type_definition(keyword: Word<'_>, module: Option<usize>) -> Option<TypeDefinition> {
    let last = *head(keyword).last()?;
    let has_fields = keyword.text() == "struct" && last.text() == "{" && !is_conditional(keyword);
    let fields = if has_fields {
        members(last)
    } else {
        Vec::new()
    };
    let fields = fields.iter().filter(|field| !field.has("cfg"));
    Some(TypeDefinition {
        name: keyword.at(1).to_owned(),
        module,
        words: (keyword.words()).part(keyword.index() + 2..last.partner().index() + 1),
        fields: fields.map(Member::of).collect(),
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
