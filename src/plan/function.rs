//! The scalar and aggregate functions that hepegg knows.

use super::Name;

macro_rules! functions {
    ($(#[$doc:meta])* $functions:ident { $($function:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $functions {
            $(#[doc = concat!("`", $name, "`")] $function,)*
            /// A function that the schema declares, or that nobody does.
            Named(Name),
        }

        impl $functions {
            /// Every built-in one.
            pub const STOCK: &[Self] = &[$(Self::$function,)*];

            /// The name that plan text prints, if it is built in.
            pub fn stock_name(self) -> Option<&'static str> {
                match self {
                    $(Self::$function => Some($name),)*
                    Self::Named(_) => None,
                }
            }
        }
    };
}

functions! {
    /// A scalar function or operator.
    Func {
        And "AND", Or "OR", Not "NOT",
        Eq "=", Ne "<>", Lt "<", Le "<=", Gt ">", Ge ">=",
        IsDistinctFrom "IS DISTINCT FROM", IsNotDistinctFrom "IS NOT DISTINCT FROM",
        IsNull "IS NULL", IsNotNull "IS NOT NULL", IsTrue "IS TRUE", IsNotTrue "IS NOT TRUE",
        IsFalse "IS FALSE", IsNotFalse "IS NOT FALSE",
        Search "SEARCH", Like "LIKE", Similar "SIMILAR TO",
        Case "CASE", Coalesce "COALESCE", NullIf "NULLIF", Cast "CAST", Reinterpret "Reinterpret",
        Add "+", Subtract "-", Multiply "*", Divide "/", IntegerDivide "/INT", Mod "MOD",
        Negate "-", UnaryPlus "+", DatetimeAdd "+", DatetimeSubtract "-",
        Abs "ABS", Ceil "CEIL", Floor "FLOOR", Round "ROUND", Power "POWER", Sqrt "SQRT",
        Ln "LN", Exp "EXP",
        Concat "||", Upper "UPPER", Lower "LOWER", Substring "SUBSTRING", Trim "TRIM",
        CharLength "CHAR_LENGTH", Extract "EXTRACT",
        Rand "RAND", RandInteger "RAND_INTEGER",
        CurrentDate "CURRENT_DATE", CurrentTimestamp "CURRENT_TIMESTAMP",
        Row "ROW", Array "ARRAY", Map "MAP", Item "ITEM",
    }
}

functions! {
    /// An aggregate or window function.
    AggFunc {
        Count "COUNT", Sum "SUM", Sum0 "$SUM0", Min "MIN", Max "MAX", Avg "AVG",
        StddevPop "STDDEV_POP", StddevSamp "STDDEV_SAMP", Stddev "STDDEV",
        VarPop "VAR_POP", VarSamp "VAR_SAMP", Variance "VARIANCE",
        AnyValue "ANY_VALUE", SingleValue "SINGLE_VALUE", LiteralAgg "LITERAL_AGG",
        BoolAnd "BOOL_AND", BoolOr "BOOL_OR", BitAnd "BIT_AND", BitOr "BIT_OR", BitXor "BIT_XOR",
        Grouping "GROUPING", GroupId "GROUP_ID", ListAgg "LISTAGG",
        RowNumber "ROW_NUMBER", Rank "RANK", DenseRank "DENSE_RANK",
        FirstValue "FIRST_VALUE", LastValue "LAST_VALUE", Lead "LEAD", Lag "LAG",
    }
}

impl Func {
    /// `=`, `<>`, `<`, `<=`, `>` or `>=`.
    pub fn is_comparison(self) -> bool {
        (Self::Eq..=Self::Ge).contains(&self)
    }

    /// The comparison that says the same with its arguments swapped.
    pub fn reversed(self) -> Option<Self> {
        match self {
            Self::Lt => Some(Self::Gt),
            Self::Le => Some(Self::Ge),
            Self::Gt => Some(Self::Lt),
            Self::Ge => Some(Self::Le),
            Self::Eq | Self::Ne | Self::IsDistinctFrom | Self::IsNotDistinctFrom => Some(self),
            _ => None,
        }
    }

    /// Whether two calls of this built-in function with equal arguments may differ.
    pub(crate) fn is_volatile(self) -> bool {
        matches!(self, Self::Rand | Self::RandInteger)
    }
}
