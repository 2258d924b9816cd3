//! The syntax tree.
//! Two expressions are equal when they differ only in spacing, quotes and parentheses.

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(String),
    Bytes(Vec<u8>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Literal(Literal),
    Name(String),
    Select {
        operand: Box<Expr>,
        field: String,
        access: Access,
    },
    Has {
        operand: Box<Expr>,
        field: String,
    },
    /// A function, or an operator such as `+`, `?:` or `[]`.
    /// A method's receiver is its first argument.
    Call {
        function: String,
        args: Vec<Expr>,
        is_method: bool,
    },
    List(Vec<Element>),
    Map(Vec<Element>),
    Loop(Box<Loop>),
}

/// `a.b`, which fails where `b` is absent, or `a.?b`, which gives an optional.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Plain,
    Optional,
}

/// An item of a list literal, or with a key, of a map literal.
#[derive(Debug, Clone, PartialEq)]
pub struct Element {
    pub key: Option<Expr>,
    pub value: Expr,
    pub optional: bool,
}

/// A macro that binds variables, such as `list.all(x, x > 0)`.
#[derive(Debug, Clone, PartialEq)]
pub struct Loop {
    pub kind: LoopKind,
    pub range: Expr,
    pub variables: Vec<String>,
    pub filter: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopKind {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`.
    ToList,
    ToMap,
    ToMapEntries,
    OptMap,
    OptFlatMap,
}

impl Expr {
    pub fn call(function: &str, args: Vec<Self>) -> Self {
        Self::Call { function: function.to_owned(), args, is_method: false }
    }

    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Literal(_) | Self::Name(_) => Vec::new(),
            Self::Select { operand, .. } | Self::Has { operand, .. } => vec![operand],
            Self::Call { args, .. } => args.iter().collect(),
            Self::List(entries) | Self::Map(entries) => {
                entries.iter().flat_map(|entry| entry.key.iter().chain([&entry.value])).collect()
            }
            Self::Loop(it) => [&it.range].into_iter().chain(&it.filter).chain([&it.body]).collect(),
        }
    }

    /// A copy in which `change` has replaced each child.
    pub fn with_children(&self, mut change: impl FnMut(&Self) -> Self) -> Self {
        let mut copy = self.clone();
        let children: Vec<&mut Self> = match &mut copy {
            Self::Literal(_) | Self::Name(_) => Vec::new(),
            Self::Select { operand, .. } | Self::Has { operand, .. } => vec![operand],
            Self::Call { args, .. } => args.iter_mut().collect(),
            Self::List(entries) | Self::Map(entries) => entries
                .iter_mut()
                .flat_map(|entry| entry.key.iter_mut().chain([&mut entry.value]))
                .collect(),
            Self::Loop(own) => {
                [&mut own.range].into_iter().chain(&mut own.filter).chain([&mut own.body]).collect()
            }
        };
        children.into_iter().for_each(|child| *child = change(child));
        copy
    }

    /// The operands of `a && b && c`, or else the expression itself.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::Call { function, args, .. } if function == "&&" => {
                args.iter().flat_map(Self::conjuncts).collect()
            }
            other => vec![other],
        }
    }

    pub fn visit<'a>(&'a self, see: &mut impl FnMut(&'a Self)) {
        see(self);
        self.children().into_iter().for_each(|child| child.visit(see));
    }

    pub fn uses(&self, variable: &str) -> bool {
        matches!(self, Self::Name(name) if name == variable)
            || self.children().iter().any(|child| child.uses(variable))
    }

    /// `self.a.b` as text, for an expression that is only a name and its fields.
    /// For `has`, the field that it tests.
    pub fn dotted(&self) -> Option<String> {
        match self {
            Self::Name(name) => Some(name.clone()),
            Self::Select { operand, field, access: Access::Plain }
            | Self::Has { operand, field } => Some(format!("{}.{field}", operand.dotted()?)),
            _ => None,
        }
    }

    /// Identifies a node while its tree is borrowed.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}
