//! The structs and enums of a config, read from their source.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, GenericArgument, Item, Lit, Meta, PathArguments, Stmt, Token, Type};

/// By name.
pub struct Definitions(BTreeMap<String, Definition>);

pub struct Definition {
    /// The first paragraph of its doc comment, as every other summary here is.
    pub summary: String,
    pub shape: Shape,
}

pub enum Shape {
    Struct(Vec<Field>),
    Enum(Vec<Variant>),
}

pub struct Field {
    pub name: String,
    pub summary: String,
    /// What is inside any `Option`, `Vec` or array.
    pub type_name: String,
    /// A word for that `Option`, `Vec` or array.
    pub wrapper: Option<String>,
    /// The value of a number or a `bool` that a file may leave out.
    pub default: Option<String>,
}

pub struct Variant {
    pub name: String,
    pub summary: String,
}

impl Definitions {
    pub fn read(folder: &Path) -> Self {
        let texts = fs::read_dir(folder).unwrap().map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap());
        let files = Vec::from_iter(texts.map(|text| syn::parse_file(&text).unwrap().items));
        Definitions(files.iter().flat_map(|file| file.iter().filter_map(|item| definition(item, file))).collect())
    }

    pub fn fields_of_config(&self) -> &[Field] {
        self.0["Config"].fields()
    }

    /// Whether several fields have this struct or enum.
    pub fn is_shared(&self, name: &str) -> bool {
        let users = self.0.values().flat_map(Definition::fields).filter(|field| field.type_name == name);
        self.0.contains_key(name) && users.count() > 1
    }

    pub fn shared(&self) -> impl Iterator<Item = (&String, &Definition)> {
        self.0.iter().filter(|(name, _)| self.is_shared(name))
    }

    /// The field's struct or enum, if no other field has it.
    pub fn private_to(&self, field: &Field) -> Option<&Definition> {
        self.0.get(&field.type_name).filter(|_| !self.is_shared(&field.type_name))
    }
}

impl Definition {
    fn fields(&self) -> &[Field] {
        match &self.shape {
            Shape::Struct(fields) => fields,
            Shape::Enum(_) => &[],
        }
    }
}

fn definition(item: &Item, file: &[Item]) -> Option<(String, Definition)> {
    let (name, attributes, shape) = match item {
        Item::Struct(item) => {
            (&item.ident, &item.attrs, Shape::Struct(item.fields.iter().filter_map(|one| field(one, file)).collect()))
        }
        Item::Enum(item) => (&item.ident, &item.attrs, Shape::Enum(item.variants.iter().map(variant).collect())),
        _ => return None,
    };
    Some((name.to_string(), Definition { summary: summary(attributes), shape }))
}

/// `None` for one that no config file has.
fn field(field: &syn::Field, file: &[Item]) -> Option<Field> {
    if serde_option(&field.attrs, "skip").is_some() {
        return None;
    }
    let (type_name, wrapper) = unwrapped(&field.ty);
    let default = serde_option(&field.attrs, "default").filter(|_| wrapper.is_none()).and_then(|option| {
        match (option, type_name.as_str()) {
            (Meta::NameValue(function), _) => Some(result_of(&literal(&function.value), file)),
            (_, "bool") => Some("false".into()),
            (_, "u32" | "u64" | "f64") => Some("0".into()),
            _ => None,
        }
    });
    Some(Field { name: field.ident.as_ref()?.to_string(), summary: summary(&field.attrs), type_name, wrapper, default })
}

fn variant(variant: &syn::Variant) -> Variant {
    let value = if variant.fields.is_empty() { "" } else { "(n)" };
    Variant { name: format!("{}{value}", variant.ident), summary: summary(&variant.attrs) }
}

fn unwrapped(outer: &Type) -> (String, Option<String>) {
    let last = match outer {
        Type::Array(array) => return (unwrapped(&array.elem).0, Some(format!("tuple of {}", literal(&array.len)))),
        Type::Path(path) => path.path.segments.last().unwrap(),
        _ => panic!("a config's field has a kind of type that the reference cannot describe"),
    };
    if let PathArguments::AngleBracketed(inside) = &last.arguments
        && let Some(GenericArgument::Type(inner)) = inside.args.first()
    {
        return (unwrapped(inner).0, Some(if last.ident == "Option" { "optional" } else { "list" }.into()));
    }
    (last.ident.to_string(), None)
}

fn summary(attributes: &[Attribute]) -> String {
    let comments = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = comments.map(|comment| literal(&comment.meta.require_name_value().unwrap().value).trim().to_owned());
    Vec::from_iter(lines.take_while(|line| !line.is_empty())).join(" ")
}

fn serde_option(attributes: &[Attribute], name: &str) -> Option<Meta> {
    let lists = attributes.iter().filter(|attribute| attribute.path().is_ident("serde"));
    let mut options =
        lists.flat_map(|list| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap());
    options.find(|option| option.path().is_ident(name))
}

/// For a function whose body is a literal.
fn result_of(name: &str, file: &[Item]) -> String {
    let result = file.iter().find_map(|item| match item {
        Item::Fn(function) if function.sig.ident == name => function.block.stmts.last(),
        _ => None,
    });
    let Some(Stmt::Expr(value, None)) = result else { panic!("`{name}` is no function beside its field") };
    literal(value)
}

fn literal(expression: &Expr) -> String {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => text.value(),
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_digits().into(),
        _ => panic!("the reference reads only strings and whole numbers"),
    }
}
