//! What a row of the table of functions holds.

/// How the type of a result follows from those of the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::plan) enum Returns {
    Boolean,
    Integer,
    BigInt,
    Double,
    Char,
    Varchar,
    /// VARCHAR(2000).
    Label,
    Varbinary,
    Date,
    Time,
    Timestamp,
    /// The type of the argument at this position.
    Arg(usize),
    /// The same, with CHAR made VARCHAR.
    Varying(usize),
    /// The least restrictive type of all arguments.
    Common,
    /// The least restrictive type of all arguments but the first.
    CommonOfRest,
    /// An array of the first argument.
    ArrayOf,
    /// The element of the first argument.
    Element,
    /// A rule of the function's own.
    Own,
}

/// When a result is nullable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::plan) enum Null {
    Never,
    Always,
    /// If any argument is.
    IfAny,
    /// If all arguments are.
    IfAll,
    /// If the first argument is.
    IfFirst,
    /// If any argument is, or a group may have no rows.
    IfEmpty,
    /// If the type is.
    Kept,
}

bitflags::bitflags! {
    /// What is so of a built-in function.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Is: u32 {
        /// A connective, comparison or test that SQL writes as an operator.
        const PREDICATE = 1;
        /// `=`, `<>`, `<`, `<=`, `>` or `>=`.
        const COMPARISON = 1 << 1;
        /// IS NULL, IS TRUE and their kin.
        const TRUTH_TEST = 1 << 2;
        /// A comparison with the elements of a collection.
        const QUANTIFIED = 1 << 3;
        /// It gives one of its arguments, perhaps as another type.
        const CONDITIONAL = 1 << 4;
        /// A binary operator on numbers.
        const ARITHMETIC = 1 << 5;
        /// It makes text of text.
        const TEXT = 1 << 6;
        /// One of SQL's JSON functions, whose arguments have clauses.
        const JSON = 1 << 7;
        /// Calcite takes it to be NULL if any argument is.
        const STRICT = 1 << 8;
        /// It is NULL only if some argument is.
        const ADDS_NO_NULL = 1 << 9;
        /// Calcite takes it that it cannot fail.
        const SAFE = 1 << 10;
        /// It fails on no value, overflow apart.
        const TOTAL = 1 << 11;
        /// Two calls with equal arguments may differ.
        const VOLATILE = 1 << 12;
        /// Its value is only known when the query runs.
        const DYNAMIC = 1 << 13;
        /// A query cannot call it by name: only plans do, or SQL has a syntax for it.
        const UNNAMED = 1 << 14;
        /// Not even standard SQL writes it as its name and its arguments.
        const NO_PLAIN_CALL = 1 << 15;
        /// PostgreSQL has it under this name, with this meaning.
        const POSTGRES = 1 << 16;
        /// DuckDB has.
        const DUCKDB = 1 << 17;
        /// MySQL has.
        const MYSQL = 1 << 18;
        /// SQLite has.
        const SQLITE = 1 << 19;
        /// All four have.
        const PORTABLE = 0b1111 << 16;

        /// It is only a window function.
        const OVER_ONLY = 1 << 20;
        /// Its window can have no frame.
        const FRAMELESS = 1 << 21;
        /// It tells grouping sets apart instead of reading rows.
        const GROUPING = 1 << 22;
        /// DISTINCT makes no difference to it.
        const IGNORES_DUPLICATES = 1 << 23;
        /// A row in which its argument is NULL might as well be absent.
        const SKIPS_NULL = 1 << 24;
        /// A variance or a standard deviation.
        const VARIANCE = 1 << 25;
    }
}

/// How a call is written, as Calcite's `SqlSyntax`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Function,
    /// It may take `*`.
    Star,
    /// It may take ORDER BY.
    Ordered,
    /// Without arguments it has no parentheses, as `CURRENT_DATE`.
    Bare,
    /// The same, and its value is fixed.
    Constant,
    Binary,
    Prefix,
    Postfix,
    Special,
    Internal,
}

/// What a function takes, in the letters of the table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameters(pub(super) &'static str);

impl Parameters {
    fn letters(self) -> impl Iterator<Item = char> {
        self.0.chars().filter(char::is_ascii_lowercase)
    }

    /// The fewest arguments.
    pub fn min(self) -> usize {
        self.0.chars().take_while(char::is_ascii_lowercase).count()
    }

    /// The most arguments.
    pub fn max(self) -> usize {
        if self.0.ends_with('*') { usize::MAX } else { self.letters().count() }
    }

    /// The letter for the argument at `position`.
    pub fn letter(self, position: usize) -> char {
        self.letters().take(position + 1).last().unwrap_or('a')
    }
}

/// All that the table says of one function.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub name: Option<&'static str>,
    pub parameters: Parameters,
    pub result: (Returns, Null),
    pub identity: Option<(Syntax, &'static str)>,
    pub is: Is,
}

impl Row {
    /// The row of any function that is not built in.
    pub const OTHER: Self = Self {
        name: None,
        parameters: Parameters("|a*"),
        result: (Returns::Own, Null::Kept),
        identity: None,
        is: Is::empty(),
    };
}

/// Defines an enum of functions from their rows.
macro_rules! functions {
    (
        $(#[$doc:meta])* $functions:ident {$(
            $function:ident $name:literal $parameters:literal $returns:ident $(($at:literal))?
            $null:ident $(as $alias:ident)? $(=> $syntax:ident $kind:literal)? $([$($is:ident)*])?,
        )*}
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $functions {
            $(#[doc = concat!("`", $name, "`")] $function,)*
            /// A function that the schema declares, or that nobody does.
            Named($crate::plan::Name),
            /// One of an engine's own.
            Native($crate::plan::Native),
        }

        impl $functions {
            /// Every built-in one.
            pub const STOCK: &[Self] = &[$(Self::$function,)*];

            #[inline]
            fn row(self) -> &'static Row {
                match self {
                    $(Self::$function => &const {
                        Row {
                            name: Some($name),
                            parameters: Parameters($parameters),
                            result: (Returns::$returns $(($at))?, Null::$null),
                            identity: [$(Some((Syntax::$syntax, $kind)),)? None][0],
                            is: Is::empty()$($(.union(Is::$is))*)?,
                        }
                    },)*
                    Self::Named(_) | Self::Native(_) => &Row::OTHER,
                }
            }

            /// The name that plan text prints, if it is built in.
            pub fn stock_name(self) -> Option<&'static str> {
                self.row().name
            }

            /// The built-in one called `name`, in any letter case. `+` and `-` give the binary
            /// operators on numbers; [`function`](crate::plan::typing::function) tells
            /// overloads apart.
            pub fn from_name(name: &str) -> Option<Self> {
                use $crate::util::HashMap;
                static BY_NAME: std::sync::LazyLock<HashMap<String, $functions>> =
                    std::sync::LazyLock::new(|| {
                        let mut all = $functions::STOCK.to_vec();
                        all.sort_by_key(|function| function.is(Is::ARITHMETIC));
                        let name = |it: $functions| Some(it.stock_name()?.to_ascii_uppercase());
                        all.into_iter().filter_map(|it| Some((name(it)?, it))).collect()
                    });
                BY_NAME.get(name).or_else(|| BY_NAME.get(&name.to_ascii_uppercase())).copied()
            }

            /// The function that this is another name for, as Calcite's `SqlKind`, or else itself:
            /// `BOOL_AND` is `MIN`.
            #[must_use]
            pub fn kind(self) -> Self {
                match self {
                    $($(Self::$function => Self::$alias,)?)*
                    other => other,
                }
            }

            /// Whether it can be called with this many arguments.
            pub fn takes(self, count: usize) -> bool {
                (self.parameters().min()..=self.parameters().max()).contains(&count)
            }

            /// Whether its row says any of `these`.
            #[inline]
            pub(crate) fn is(self, these: Is) -> bool {
                self.row().is.intersects(these)
            }

            pub(crate) fn parameters(self) -> Parameters {
                self.row().parameters
            }

            /// Calcite's syntax and `SqlKind` for it, unless it is an ordinary function.
            pub(crate) fn identity(self) -> Option<(Syntax, &'static str)> {
                self.row().identity
            }

            #[inline]
            pub(in crate::plan) fn result(self) -> (Returns, Null) {
                self.row().result
            }
        }
    };
}
pub(super) use functions;
