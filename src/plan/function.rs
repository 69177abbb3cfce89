//! The scalar and aggregate functions that hepegg knows: one row for each.
//!
//! A row gives the name, the parameters, and the rules for the result's type and nullability.
//! Parameters are letters: `n`umber, `i`nteger, `s`tring, `b`oolean, `d`atetime, `c`ollection and
//! `a`nything. Those after `|` are optional, and `*` repeats the last.

use std::sync::LazyLock;

use super::{Name, Native, Traits};
use crate::util::HashMap;

/// How the type of a result follows from those of the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Returns {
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
pub(super) enum Null {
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

macro_rules! functions {
    (
        $(#[$doc:meta])* $functions:ident {
            $($function:ident $name:literal $parameters:literal $returns:ident $(($at:literal))?
                $null:ident,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $functions {
            $(#[doc = concat!("`", $name, "`")] $function,)*
            /// A function that the schema declares, or that nobody does.
            Named(Name),
            /// One of an engine's own.
            Native(Native),
        }

        impl $functions {
            /// Every built-in one.
            pub const STOCK: &[Self] = &[$(Self::$function,)*];

            /// The name that plan text prints, if it is built in.
            pub fn stock_name(self) -> Option<&'static str> {
                match self {
                    $(Self::$function => Some($name),)*
                    Self::Named(_) | Self::Native(_) => None,
                }
            }

            /// The built-in one called `name`, in any letter case. `+` and `-` give the binary
            /// operators on numbers; [`Graph::function`](super::Graph::function) tells overloads
            /// apart.
            pub fn from_name(name: &str) -> Option<Self> {
                static BY_NAME: LazyLock<HashMap<String, $functions>> = LazyLock::new(|| {
                    let all = [$(($name, $functions::$function),)*].into_iter().rev();
                    all.map(|(name, function)| (name.to_ascii_uppercase(), function)).collect()
                });
                BY_NAME.get(name).or_else(|| BY_NAME.get(&name.to_ascii_uppercase())).copied()
            }

            /// The parameters, as in the table.
            pub(crate) fn parameters(self) -> Parameters {
                Parameters(match self {
                    $(Self::$function => $parameters,)*
                    Self::Named(_) | Self::Native(_) => "|a*",
                })
            }

            #[inline]
            pub(super) fn result(self) -> (Returns, Null) {
                match self {
                    $(Self::$function => (Returns::$returns $(($at))?, Null::$null),)*
                    Self::Named(_) | Self::Native(_) => (Returns::Own, Null::Kept),
                }
            }
        }
    };
}

functions! {
    /// A scalar function or operator.
    Func {
        And "AND" "b*" Boolean IfAny, Or "OR" "b*" Boolean IfAny, Not "NOT" "b" Boolean IfAny,
        Eq "=" "aa" Boolean IfAny, Ne "<>" "aa" Boolean IfAny,
        Lt "<" "aa" Boolean IfAny, Le "<=" "aa" Boolean IfAny,
        Gt ">" "aa" Boolean IfAny, Ge ">=" "aa" Boolean IfAny,
        IsDistinctFrom "IS DISTINCT FROM" "aa" Boolean Never,
        IsNotDistinctFrom "IS NOT DISTINCT FROM" "aa" Boolean Never,
        IsNull "IS NULL" "a" Boolean Never, IsNotNull "IS NOT NULL" "a" Boolean Never,
        IsTrue "IS TRUE" "b" Boolean Never, IsNotTrue "IS NOT TRUE" "b" Boolean Never,
        IsFalse "IS FALSE" "b" Boolean Never, IsNotFalse "IS NOT FALSE" "b" Boolean Never,
        Search "SEARCH" "aa" Own Kept,
        Like "LIKE" "ss|s" Boolean IfAny, Similar "SIMILAR TO" "ss|s" Boolean IfAny,
        ILike "ILIKE" "ss|s" Boolean IfAny, RLike "RLIKE" "ss" Boolean IfAny,

        Case "CASE" "a*" Own Kept, Coalesce "COALESCE" "a*" Common IfAll,
        NullIf "NULLIF" "aa" Arg(0) Always, If "IF" "baa" CommonOfRest Kept,
        Nvl "NVL" "aa" Common IfAll, Nvl2 "NVL2" "aaa" CommonOfRest Kept,
        Greatest "GREATEST" "a*" Common IfAny, Least "LEAST" "a*" Common IfAny,
        // The type of a cast is given, not inferred.
        Cast "CAST" "a" Arg(0) Kept, SafeCast "SAFE_CAST" "a" Arg(0) Always,
        CastNotNull "CAST NOT NULL" "a" Arg(0) Never, Reinterpret "Reinterpret" "a|b" Own IfFirst,
        ThrowUnless "$THROW_UNLESS" "bs" Boolean Never,

        Add "+" "aa" Own IfAny, Subtract "-" "aa" Own IfAny, Multiply "*" "aa" Own IfAny,
        Divide "/" "aa" Own IfAny, IntegerDivide "/INT" "aa" Own IfAny, Mod "MOD" "nn" Own IfAny,
        Negate "-" "a" Arg(0) Kept, UnaryPlus "+" "a" Arg(0) Kept,
        DatetimeAdd "+" "da" Own IfAny, DatetimeSubtract "-" "da" Own IfAny,
        Abs "ABS" "n" Arg(0) Kept, Sign "SIGN" "n" Arg(0) Kept,
        Ceil "CEIL" "a|a" Own Kept, Floor "FLOOR" "a|a" Own Kept,
        Round "ROUND" "n|i" Arg(0) IfAny, Truncate "TRUNCATE" "n|i" Arg(0) IfAny,
        Power "POWER" "nn" Double IfAny, Pow "POW" "nn" Double IfAny,
        Sqrt "SQRT" "n" Double IfAny, Cbrt "CBRT" "n" Double IfAny, Exp "EXP" "n" Double IfAny,
        Ln "LN" "n" Double IfAny, Log "LOG" "n|n" Double IfAny, Log10 "LOG10" "n" Double IfAny,
        Log2 "LOG2" "n" Double Always, Pi "PI" "" Double Never,
        Sin "SIN" "n" Double IfAny, Cos "COS" "n" Double IfAny, Tan "TAN" "n" Double IfAny,
        Cot "COT" "n" Double IfAny, Asin "ASIN" "n" Double IfAny, Acos "ACOS" "n" Double IfAny,
        Atan "ATAN" "n" Double IfAny, Atan2 "ATAN2" "nn" Double IfAny,
        Sinh "SINH" "n" Double IfAny, Cosh "COSH" "n" Double IfAny, Tanh "TANH" "n" Double IfAny,
        Degrees "DEGREES" "n" Double IfAny, Radians "RADIANS" "n" Double IfAny,
        BitAnd "BITAND" "aa" Common IfAny, BitOr "BITOR" "aa" Common IfAny,
        BitXor "BITXOR" "aa" Common IfAny, BitNot "BITNOT" "a" Arg(0) Kept,
        BitCount "BITCOUNT" "a" BigInt IfAny, LeftShift "LEFTSHIFT" "ai" Arg(0) IfAny,

        Concat "||" "aa" Own IfAny, ConcatAll "CONCAT" "s*" Own IfAny,
        ConcatWs "CONCAT_WS" "ss*" Own IfFirst,
        Upper "UPPER" "s" Arg(0) IfAny, Lower "LOWER" "s" Arg(0) IfAny,
        Initcap "INITCAP" "s" Arg(0) IfAny,
        Substring "SUBSTRING" "si|i" Varying(0) IfAny, Substr "SUBSTR" "si|i" Varying(0) IfAny,
        Left "LEFT" "si" Varying(0) IfAny, Right "RIGHT" "si" Varying(0) IfAny,
        Trim "TRIM" "ass" Varying(2) IfAny, Ltrim "LTRIM" "s" Varying(0) IfAny,
        Rtrim "RTRIM" "s" Varying(0) IfAny, Reverse "REVERSE" "s" Varying(0) IfAny,
        Lpad "LPAD" "si|s" Varchar Never, Rpad "RPAD" "si|s" Varchar Never,
        Overlay "OVERLAY" "ssi|i" Own IfAny, Replace "REPLACE" "sss" Varchar IfAny,
        Translate "TRANSLATE3" "sss" Varying(0) IfAny, Repeat "REPEAT" "si" Varchar IfAny,
        Space "SPACE" "i" Varchar IfAny, Split "SPLIT" "s|s" Own IfAny,
        SplitPart "SPLIT_PART" "ssi" Varchar IfAny,
        CharLength "CHAR_LENGTH" "s" Integer IfAny, OctetLength "OCTET_LENGTH" "a" Integer IfAny,
        BitLength "BIT_LENGTH" "a" Integer IfAny, Position "POSITION" "ss|ii" Integer IfAny,
        Ascii "ASCII" "s" Integer IfAny, Chr "CHR" "i" Char IfAny,
        StartsWith "STARTS_WITH" "ss" Boolean IfAny, EndsWith "ENDS_WITH" "ss" Boolean IfAny,
        Strcmp "STRCMP" "ss" Integer IfAny, Levenshtein "LEVENSHTEIN" "ss" Integer IfAny,
        RegexpLike "REGEXP_LIKE" "ss|s" Boolean IfAny,
        RegexpContains "REGEXP_CONTAINS" "ss" Boolean IfAny,
        RegexpExtract "REGEXP_EXTRACT" "ss|ii" Varchar Always,
        RegexpReplace "REGEXP_REPLACE" "ss|saaa" Varchar IfAny,
        Md5 "MD5" "a" Varchar IfAny, Sha1 "SHA1" "a" Varchar IfAny,
        Sha256 "SHA256" "a" Varchar IfAny, ToBase64 "TO_BASE64" "a" Varchar IfAny,
        FromBase64 "FROM_BASE64" "s" Varbinary Always,
        JsonExists "JSON_EXISTS" "as|a" Boolean Always, JsonValue "JSON_VALUE" "as|a*" Label Always,
        JsonQuery "JSON_QUERY" "as|a*" Label Always,
        JsonObject "JSON_OBJECT" "a*" Label Never, JsonArray "JSON_ARRAY" "a*" Label Never,
        JsonType "JSON_TYPE" "a" Own Always, JsonDepth "JSON_DEPTH" "a" Integer Always,
        JsonLength "JSON_LENGTH" "a|s" Integer Always, JsonKeys "JSON_KEYS" "a|s" Label Always,
        JsonPretty "JSON_PRETTY" "a" Label Always, JsonRemove "JSON_REMOVE" "as*" Label Always,
        JsonStorageSize "JSON_STORAGE_SIZE" "a" Integer Always,
        JsonSet "JSON_SET" "asa*" Label Always, JsonInsert "JSON_INSERT" "asa*" Label Always,
        JsonReplace "JSON_REPLACE" "asa*" Label Always, FormatJson "FORMAT JSON" "a" Own IfAny,
        IsJsonValue "IS JSON VALUE" "s" Boolean IfAny,
        IsJsonObject "IS JSON OBJECT" "s" Boolean IfAny,
        IsJsonArray "IS JSON ARRAY" "s" Boolean IfAny,
        IsJsonScalar "IS JSON SCALAR" "s" Boolean IfAny,
        IsNotJsonValue "IS NOT JSON VALUE" "s" Boolean IfAny,
        IsNotJsonObject "IS NOT JSON OBJECT" "s" Boolean IfAny,
        IsNotJsonArray "IS NOT JSON ARRAY" "s" Boolean IfAny,
        IsNotJsonScalar "IS NOT JSON SCALAR" "s" Boolean IfAny,

        Extract "EXTRACT" "aa" BigInt IfAny, LastDay "LAST_DAY" "d" Date IfAny,
        DateTrunc "DATE_TRUNC" "da" Arg(0) IfAny, AddMonths "ADD_MONTHS" "di" Arg(0) IfAny,
        TimestampAdd "TIMESTAMPADD" "aid" Arg(2) IfAny,
        TimestampDiff "TIMESTAMPDIFF" "add" Integer IfAny,
        Date "DATE" "a|aa" Date IfAny, ToChar "TO_CHAR" "as" Varchar IfAny,
        ToDate "TO_DATE" "ss" Date IfAny, ToTimestamp "TO_TIMESTAMP" "ss" Timestamp IfAny,
        UnixDate "UNIX_DATE" "d" Integer IfAny, UnixSeconds "UNIX_SECONDS" "d" BigInt IfAny,
        UnixMillis "UNIX_MILLIS" "d" BigInt IfAny,
        TimestampSeconds "TIMESTAMP_SECONDS" "i" Timestamp IfAny,
        TimestampMillis "TIMESTAMP_MILLIS" "i" Timestamp IfAny,

        // From here to `CurrentPath`, the result depends on more than the arguments.
        Rand "RAND" "|n" Double Never, Random "RANDOM" "" Double Never,
        RandInteger "RAND_INTEGER" "n|n" Integer Never,
        CurrentDate "CURRENT_DATE" "" Date Never, CurrentTime "CURRENT_TIME" "|i" Time Never,
        CurrentTimestamp "CURRENT_TIMESTAMP" "|i" Timestamp Never,
        LocalTime "LOCALTIME" "|i" Time Never, LocalTimestamp "LOCALTIMESTAMP" "|i" Timestamp Never,
        User "USER" "" Label Never, CurrentUser "CURRENT_USER" "" Label Never,
        SessionUser "SESSION_USER" "" Label Never, SystemUser "SYSTEM_USER" "" Label Never,
        CurrentRole "CURRENT_ROLE" "" Label Never, CurrentSchema "CURRENT_SCHEMA" "" Label Never,
        CurrentCatalog "CURRENT_CATALOG" "" Label Never, CurrentPath "CURRENT_PATH" "" Label Never,

        Row "ROW" "a*" Own Kept, Array "ARRAY" "|a*" Own Never, Map "MAP" "|a*" Own Never,
        Item "ITEM" "aa" Own Kept, Element "ELEMENT" "c" Element Always,
        Cardinality "CARDINALITY" "c" Integer IfAny, MemberOf "MEMBER OF" "ac" Boolean IfAny,
        IsEmpty "IS EMPTY" "c" Boolean Never, IsNotEmpty "IS NOT EMPTY" "c" Boolean Never,
        Slice "$SLICE" "c" Own Kept, Exists "EXISTS" "ca" Boolean IfAny,
        ArrayConcat "ARRAY_CONCAT" "c*" Common Kept, ArrayRepeat "ARRAY_REPEAT" "ai" ArrayOf IfAny,
        ArrayContains "ARRAY_CONTAINS" "ca" Boolean IfAny,
        ArrayLength "ARRAY_LENGTH" "c" Integer IfAny, ArraySize "ARRAY_SIZE" "c" Integer IfAny,
        ArrayDistinct "ARRAY_DISTINCT" "c" Arg(0) IfAny,
        ArrayReverse "ARRAY_REVERSE" "c" Arg(0) IfAny,
        ArrayMin "ARRAY_MIN" "c" Element Always, ArrayMax "ARRAY_MAX" "c" Element Always,
        ArrayToString "ARRAY_TO_STRING" "cs|s" Varchar IfAny,
        IsASet "IS A SET" "c" Boolean Never, IsNotASet "IS NOT A SET" "c" Boolean Never,
        SubMultisetOf "SUBMULTISET OF" "cc" Boolean IfAny,
        NotSubMultisetOf "NOT SUBMULTISET OF" "cc" Boolean IfAny,
        MultisetUnionAll "MULTISET UNION ALL" "cc" Common IfAny,
        MultisetUnion "MULTISET UNION DISTINCT" "cc" Common IfAny,
        MultisetIntersectAll "MULTISET INTERSECT ALL" "cc" Common IfAny,
        MultisetIntersect "MULTISET INTERSECT DISTINCT" "cc" Common IfAny,
        MultisetExceptAll "MULTISET EXCEPT ALL" "cc" Common IfAny,
        MultisetExcept "MULTISET EXCEPT DISTINCT" "cc" Common IfAny,
        // These compare a value with the elements of a collection.
        EqSome "= SOME" "ac" Own IfAny, NeSome "<> SOME" "ac" Own IfAny,
        LtSome "< SOME" "ac" Own IfAny, LeSome "<= SOME" "ac" Own IfAny,
        GtSome "> SOME" "ac" Own IfAny, GeSome ">= SOME" "ac" Own IfAny,
        EqAll "= ALL" "ac" Own IfAny, NeAll "<> ALL" "ac" Own IfAny,
        LtAll "< ALL" "ac" Own IfAny, LeAll "<= ALL" "ac" Own IfAny,
        GtAll "> ALL" "ac" Own IfAny, GeAll ">= ALL" "ac" Own IfAny,

        ValueToMeasure "V2M" "a" Own Kept, MeasureToValue "M2V" "a" Element Kept,
        MeasureAt "M2X" "ab" Element Kept, SamePartition "SAME_PARTITION" "|a*" Boolean Never,
    }
}

functions! {
    /// An aggregate or window function.
    AggFunc {
        Count "COUNT" "|a*" BigInt Never, Sum "SUM" "n" Own IfEmpty, Sum0 "$SUM0" "n" Own Never,
        Min "MIN" "a" Arg(0) IfEmpty, Max "MAX" "a" Arg(0) IfEmpty, Avg "AVG" "n" Arg(0) IfEmpty,
        StddevPop "STDDEV_POP" "n" Arg(0) IfEmpty, StddevSamp "STDDEV_SAMP" "n" Arg(0) Always,
        Stddev "STDDEV" "n" Arg(0) Always, VarPop "VAR_POP" "n" Arg(0) IfEmpty,
        VarSamp "VAR_SAMP" "n" Arg(0) Always, Variance "VARIANCE" "n" Arg(0) Always,
        CovarPop "COVAR_POP" "nn" Arg(0) IfEmpty, CovarSamp "COVAR_SAMP" "nn" Arg(0) Always,
        RegrSxx "REGR_SXX" "nn" Arg(0) IfEmpty, RegrSyy "REGR_SYY" "nn" Arg(0) IfEmpty,
        RegrCount "REGR_COUNT" "nn" BigInt Never, CountIf "COUNTIF" "b" BigInt Never,
        ApproxCountDistinct "APPROX_COUNT_DISTINCT" "a*" BigInt Never,
        AnyValue "ANY_VALUE" "a" Arg(0) IfEmpty, SingleValue "SINGLE_VALUE" "a" Arg(0) IfEmpty,
        LiteralAgg "LITERAL_AGG" "|a" Arg(0) Kept, Mode "MODE" "a" Arg(0) IfEmpty,
        ArgMin "ARG_MIN" "aa" Arg(0) IfEmpty, ArgMax "ARG_MAX" "aa" Arg(0) IfEmpty,
        MinBy "MIN_BY" "aa" Arg(0) IfEmpty, MaxBy "MAX_BY" "aa" Arg(0) IfEmpty,
        BoolAnd "BOOL_AND" "b" Arg(0) IfEmpty, BoolOr "BOOL_OR" "b" Arg(0) IfEmpty,
        Every "EVERY" "b" Arg(0) IfEmpty, SomeTrue "SOME" "b" Arg(0) IfEmpty,
        LogicalAnd "LOGICAL_AND" "b" Arg(0) IfEmpty, LogicalOr "LOGICAL_OR" "b" Arg(0) IfEmpty,
        BitAnd "BIT_AND" "a" Arg(0) IfEmpty, BitOr "BIT_OR" "a" Arg(0) IfEmpty,
        BitXor "BIT_XOR" "a" Arg(0) IfEmpty,
        Grouping "GROUPING" "a*" BigInt Never, GroupingId "GROUPING_ID" "a*" BigInt Never,
        GroupId "GROUP_ID" "" BigInt Never,
        ListAgg "LISTAGG" "s|s" Arg(0) IfEmpty, ArrayAgg "ARRAY_AGG" "a" ArrayOf IfEmpty,
        ArrayConcatAgg "ARRAY_CONCAT_AGG" "c" Arg(0) IfEmpty, Collect "COLLECT" "a" Own Never,
        Fusion "FUSION" "c" Arg(0) Kept, Intersection "INTERSECTION" "c" Arg(0) Kept,
        JsonObjectAgg "JSON_OBJECTAGG_NULL_ON_NULL" "sa" Label Never,
        JsonObjectAggAbsent "JSON_OBJECTAGG_ABSENT_ON_NULL" "sa" Label Never,
        JsonArrayAgg "JSON_ARRAYAGG_NULL_ON_NULL" "a" Label Never,
        JsonArrayAggAbsent "JSON_ARRAYAGG_ABSENT_ON_NULL" "a" Label Never,
        // These two have the type of their WITHIN GROUP key, which comes last among the arguments.
        PercentileCont "PERCENTILE_CONT" "n" Own IfEmpty,
        PercentileDisc "PERCENTILE_DISC" "n" Own IfEmpty,
        MeasureToValue "AGG_M2V" "a" Element Kept, MeasureToMeasure "AGG_M2M" "a" Arg(0) Kept,

        // From here on, OVER is required.
        RowNumber "ROW_NUMBER" "" BigInt Never, Rank "RANK" "" BigInt Never,
        DenseRank "DENSE_RANK" "" BigInt Never, PercentRank "PERCENT_RANK" "" Double Never,
        CumeDist "CUME_DIST" "" Double Never, Ntile "NTILE" "i" BigInt Never,
        Lead "LEAD" "a|ia" Own Kept, Lag "LAG" "a|ia" Own Kept,
        FirstValue "FIRST_VALUE" "a" Arg(0) IfEmpty, LastValue "LAST_VALUE" "a" Arg(0) IfEmpty,
        NthValue "NTH_VALUE" "ai" Arg(0) Always,
    }
}

/// What a function takes, in the letters of the table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameters(&'static str);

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

impl Func {
    /// `=`, `<>`, `<`, `<=`, `>` or `>=`.
    pub fn is_comparison(self) -> bool {
        (Self::Eq..=Self::Ge).contains(&self)
    }

    /// For `< SOME` and its kin over a collection: the comparison, and whether it is for ALL.
    pub(crate) fn quantifier(self) -> Option<(Self, bool)> {
        if !(Self::EqSome..=Self::GeAll).contains(&self) {
            return None;
        }
        let (comparison, quantifier) = self.stock_name()?.split_once(' ')?;
        Some((Self::from_name(comparison)?, quantifier == "ALL"))
    }

    /// Whether this comparison holds of two values that are in `order`.
    pub(crate) fn accepts(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Lt => order.is_lt(),
            Self::Le => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::Ge => order.is_ge(),
            _ => order.is_ne(),
        }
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

    /// Whether it can be called with this many arguments.
    pub fn takes(self, count: usize) -> bool {
        (self.parameters().min()..=self.parameters().max()).contains(&count)
    }

    /// Whether two calls of this built-in function with equal arguments may differ.
    pub(crate) fn is_volatile(self) -> bool {
        match self {
            Self::Native(native) => native.has(Traits::VOLATILE),
            _ => (Self::Rand..=Self::RandInteger).contains(&self),
        }
    }

    /// Whether its value is only known when the query runs, so that it is never folded.
    pub(crate) fn is_dynamic(self) -> bool {
        (Self::Rand..=Self::CurrentPath).contains(&self)
    }

    /// Whether a call without arguments is written without parentheses, as `CURRENT_DATE` is.
    pub(crate) fn is_bare(self) -> bool {
        self == Self::Pi || (Self::CurrentDate..=Self::CurrentPath).contains(&self)
    }
}

impl AggFunc {
    /// The function that this is another name for, as Calcite's `SqlKind`: `BOOL_AND` is `MIN`.
    #[must_use]
    pub fn kind(self) -> Self {
        match self {
            Self::BoolAnd | Self::Every | Self::LogicalAnd => Self::Min,
            Self::BoolOr | Self::SomeTrue | Self::LogicalOr => Self::Max,
            Self::Stddev => Self::StddevSamp,
            Self::Variance => Self::VarSamp,
            Self::ApproxCountDistinct => Self::Count,
            Self::GroupingId => Self::Grouping,
            Self::MinBy => Self::ArgMin,
            Self::MaxBy => Self::ArgMax,
            _ => self,
        }
    }

    /// Whether it can be called with this many arguments.
    pub fn takes(self, count: usize) -> bool {
        (self.parameters().min()..=self.parameters().max()).contains(&count)
    }

    /// Whether DISTINCT makes no difference to it.
    pub(crate) fn ignores_duplicates(self) -> bool {
        matches!(self.kind(), Self::Min | Self::Max | Self::AnyValue | Self::BitAnd | Self::BitOr)
    }

    /// Whether a row in which its argument is NULL might as well be absent.
    pub(crate) fn skips_null(self) -> bool {
        use AggFunc::*;
        matches!(self, Count | Sum | Min | Max | Avg | BoolAnd | BoolOr)
    }

    /// Whether it is a variance or a standard deviation.
    pub(crate) fn is_variance(self) -> bool {
        matches!(self.kind(), Self::StddevPop | Self::StddevSamp | Self::VarPop | Self::VarSamp)
    }

    /// Whether it is only a window function.
    pub(crate) fn requires_over(self) -> bool {
        (Self::RowNumber..=Self::NthValue).contains(&self)
    }

    /// Whether its window may have a frame.
    pub(crate) fn allows_frame(self) -> bool {
        !(Self::RowNumber..=Self::Lag).contains(&self)
    }

    /// Whether it tells grouping sets apart instead of reading rows.
    pub(crate) fn is_grouping(self) -> bool {
        (Self::Grouping..=Self::GroupId).contains(&self)
    }
}
