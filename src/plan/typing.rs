//! The types of calls, aggregates and sub-queries, as Calcite infers them.

use smallvec::SmallVec;

use super::function::{Null, Returns};
use super::{
    AggFunc, Expr, Field, Func, Graph, Is, Rel, SubQueryKind, Type, TypeDetail, TypeKind,
    UnknownAs, Value, unify, uniquify,
};

/// The function that plan text means by `name` over these arguments. A function that the
/// catalog declares hides a built-in one, and an unknown name gives [`Func::Named`].
pub fn function(graph: &Graph, name: &str, args: &[Expr]) -> Func {
    let on_datetime = || args.iter().any(|&arg| graph.ty(arg).kind.is_datetime());
    match Func::from_name(name).filter(|_| graph.catalog().function(name).is_none()) {
        Some(Func::Add) if args.len() == 1 => Func::UnaryPlus,
        Some(Func::Subtract) if args.len() == 1 => Func::Negate,
        Some(Func::Add) if on_datetime() => Func::DatetimeAdd,
        Some(Func::Subtract) if on_datetime() => Func::DatetimeSubtract,
        Some(func) => func,
        None => Func::Named(graph.name(name)),
    }
}

/// The type that Calcite infers for a call. It is unknown if the arguments do not fit.
pub fn return_type(graph: &mut Graph, func: Func, args: &[Expr]) -> Type {
    if let [a, b] = *args {
        return infer(graph, func, args, &[graph.ty(a), graph.ty(b)]);
    }
    let types: SmallVec<[_; 32]> = args.iter().map(|&arg| graph.ty(arg)).collect();
    infer(graph, func, args, &types)
}

/// As [`Graph::return_type`], for a function whose type depends on no argument's value.
pub(crate) fn call_type(graph: &mut Graph, func: Func, types: &[Type]) -> Type {
    infer(graph, func, &[], types)
}

/// `args` are the arguments that have `types`, or are missing.
#[inline]
fn infer(graph: &mut Graph, func: Func, args: &[Expr], types: &[Type]) -> Type {
    let (returns, null) = func.result();
    let ty = match returns {
        Returns::Own => own_type(graph, func, args, types),
        Returns::Time | Returns::Timestamp if func.is_dynamic() => {
            let digits = args.first().and_then(|&arg| graph.as_literal(arg)?.as_i64());
            let ty = result_type(graph, returns, types);
            ty.map(|ty| ty.with_precision(digits.unwrap_or(0).clamp(0, 3) as i32))
        }
        _ => result_type(graph, returns, types),
    };
    with_null_rule(graph, ty, null, types, false)
}

/// The type that Calcite infers for an aggregate or window function. `may_be_empty` says that a
/// group can have no rows, as without GROUP BY or with FILTER.
pub(crate) fn aggregate_type(
    graph: &mut Graph,
    func: AggFunc,
    args: &[Type],
    may_be_empty: bool,
) -> Type {
    let (returns, null) = func.result();
    let ty = match (func, args) {
        _ if let Some(own) = graph.dialect().aggregate_type(func, args) => Some(own),
        (AggFunc::Sum | AggFunc::Sum0, _) if graph.dialect().is_engine() => None,
        (AggFunc::Sum | AggFunc::Sum0, &[arg]) if arg.kind == TypeKind::Decimal => {
            Some(arg.with_precision(unify::decimal_limits(graph, args).0))
        }
        (AggFunc::Sum | AggFunc::Sum0, &[arg]) => Some(arg),
        (AggFunc::Lead | AggFunc::Lag, &[arg, _, default]) if !default.nullable => Some(arg),
        (AggFunc::Lead | AggFunc::Lag, &[arg, ..]) => Some(unify::padded(graph, arg)),
        (AggFunc::Collect, &[arg]) => {
            Some(graph.type_table_mut().collection(TypeKind::Multiset, arg))
        }
        (AggFunc::PercentileCont | AggFunc::PercentileDisc, &[_, key]) => Some(key),
        (AggFunc::Named(name), _) => declared_type(graph, name),
        _ => result_type(graph, returns, args),
    };
    with_null_rule(graph, ty, null, args, may_be_empty)
}

/// The type that Calcite infers for a sub-query.
pub(super) fn sub_query_type(
    graph: &mut Graph,
    kind: SubQueryKind,
    args: &[Expr],
    plan: Rel,
) -> Type {
    let columns = graph.peek_types(plan).clone();
    match (kind, &*columns) {
        (SubQueryKind::Exists | SubQueryKind::Unique, _) => Type::BOOLEAN,
        (SubQueryKind::In | SubQueryKind::Some(_) | SubQueryKind::All(_), _) => {
            let types = args.iter().map(|&arg| graph.ty(arg));
            Type::BOOLEAN.with_nullable(types.chain(columns.to_vec()).any(|ty| ty.nullable))
        }
        (SubQueryKind::Scalar, &[only]) if !only.kind.is_unknown() => unify::padded(graph, only),
        (SubQueryKind::Map, &[key, value]) => graph.type_table_mut().map(key, value),
        (SubQueryKind::Scalar | SubQueryKind::Map, _) => Type::UNKNOWN,
        (SubQueryKind::Array | SubQueryKind::Multiset, _) => {
            let element = if let [only] = *columns {
                only
            } else {
                let names = uniquify(graph, graph.names(plan).iter().copied());
                let field = |(&name, &ty)| Field::new(graph.text(name), ty);
                let fields: Vec<_> = names.iter().zip(&columns).map(field).collect();
                graph.type_table_mut().row(fields)
            };
            let is_array = kind == SubQueryKind::Array;
            let collection = if is_array { TypeKind::Array } else { TypeKind::Multiset };
            graph.type_table_mut().collection(collection, element)
        }
    }
}

fn with_null_rule(
    graph: &mut Graph,
    ty: Option<Type>,
    null: Null,
    args: &[Type],
    empty: bool,
) -> Type {
    let Some(ty) = ty.filter(|ty| ty.kind != TypeKind::UnknownColumns) else {
        return Type::UNKNOWN;
    };
    let nullable = match null {
        Null::Never => false,
        Null::Always => true,
        Null::IfAny => args.iter().any(|&arg| contains_nullable(graph, arg)),
        Null::IfAll => args.iter().all(|arg| arg.nullable),
        Null::IfFirst => args.first().is_some_and(|arg| arg.nullable),
        Null::IfEmpty => ty.nullable || empty || args.iter().any(|arg| arg.nullable),
        Null::Kept => ty.nullable,
    };
    if nullable { unify::padded(graph, ty) } else { ty.with_nullable(ty.kind == TypeKind::Null) }
}

#[inline]
fn contains_nullable(graph: &Graph, ty: Type) -> bool {
    ty.nullable || has_nullable_field(graph, ty)
}

/// Whether `ty` is a ROW that may hold NULL, at any depth.
#[inline]
pub(crate) fn has_nullable_field(graph: &Graph, ty: Type) -> bool {
    let any_field = |fields: &[Field]| fields.iter().any(|f| contains_nullable(graph, f.ty));
    ty.kind == TypeKind::Row && graph.type_table().fields(ty).is_some_and(|it| any_field(&it))
}

#[inline]
fn result_type(graph: &mut Graph, returns: Returns, args: &[Type]) -> Option<Type> {
    Some(match returns {
        Returns::Boolean => Type::BOOLEAN,
        Returns::Integer => Type::INTEGER,
        Returns::BigInt => Type::BIGINT,
        Returns::Double => Type::DOUBLE,
        Returns::Char => Type::standard(TypeKind::Char),
        Returns::Varchar => Type::new(TypeKind::Varchar),
        Returns::Label => Type::new(TypeKind::Varchar).with_precision(2000),
        Returns::Varbinary => Type::new(TypeKind::Varbinary),
        Returns::Date => Type::new(TypeKind::Date),
        Returns::Time => Type::standard(TypeKind::Time),
        Returns::Timestamp => Type::standard(TypeKind::Timestamp),
        Returns::Arg(position) => *args.get(position)?,
        Returns::Varying(position) => args.get(position)?.varying(),
        Returns::Common => unify::least_restrictive(graph, args)?,
        Returns::CommonOfRest => unify::least_restrictive(graph, args.get(1..)?)?,
        Returns::ArrayOf => graph.type_table_mut().collection(TypeKind::Array, *args.first()?),
        Returns::Element => graph.type_table().element(*args.first()?)?,
        Returns::Own => return None,
    })
}

fn declared_type(graph: &Graph, name: super::Name) -> Option<Type> {
    Some(graph.catalog().function(graph.text(name))?.returns)
}

fn own_type(graph: &mut Graph, func: Func, args: &[Expr], types: &[Type]) -> Option<Type> {
    match (func, types) {
        (Func::Named(name), _) => declared_type(graph, name),
        (Func::Search, &[tested, _]) => {
            let keeps_null = !matches!(graph.as_literal(*args.get(1)?),
                    Some(Value::Sarg(sarg)) if sarg.null_as != UnknownAs::Unknown);
            Some(Type::BOOLEAN.with_nullable(tested.nullable && keeps_null))
        }
        (Func::Case, _) => case_type(graph, args),
        (Func::DatetimeSubtract, &[_, b]) if b.kind.is_datetime() => {
            Some(Type::new(TypeKind::IntervalSecond))
        }
        (Func::DatetimeAdd, &[a, b]) if a.kind == TypeKind::Date && b.kind.is_interval() => {
            let within_day = b.kind.is_within_day();
            Some(if within_day { Type::standard(TypeKind::Timestamp) } else { a })
        }
        (Func::DatetimeAdd | Func::DatetimeSubtract, _) => unify::least_restrictive(graph, types),
        (_, &[a, b]) if func.is(Is::ARITHMETIC) => arithmetic_type(graph, func, a, b),
        (Func::Ceil | Func::Floor, &[a, ..]) => {
            Some(if a.kind == TypeKind::Decimal { a.with_scale(0) } else { a })
        }
        (Func::Reinterpret, &[a, ..]) => Some(if a.kind.is_unknown() {
            a
        } else if a.kind.is_month_interval() {
            Type::INTEGER
        } else {
            Type::BIGINT
        }),
        (Func::Concat, &[a, _]) if graph.type_table().element(a).is_some() => {
            unify::least_restrictive(graph, types)
        }
        (Func::Concat, &[a, b]) => Some(concatenated(a, b)),
        (Func::Overlay, &[a, b, ..]) => Some(concatenated(a, b).varying()),
        (Func::ConcatAll, _) => Some(varchar_for(types.iter().copied())),
        (Func::ConcatWs, &[separator, ref parts @ ..]) => {
            Some(varchar_for(itertools::intersperse(parts.iter().copied(), separator)))
        }
        (Func::Split, _) => {
            Some(graph.type_table_mut().collection(TypeKind::Array, Type::new(TypeKind::Varchar)))
        }
        _ => compound_type(graph, func, args, types),
    }
}

/// The types of the functions that make compound values or take them apart.
fn compound_type(graph: &mut Graph, func: Func, args: &[Expr], types: &[Type]) -> Option<Type> {
    match (func, types) {
        (Func::Row, _) => {
            let fields = types.iter().enumerate();
            let fields = fields.map(|(index, &ty)| Field::new(format!("EXPR${index}"), ty));
            Some(graph.type_table_mut().row(fields).with_nullable(types.iter().all(|t| t.nullable)))
        }
        (Func::Array, _) => {
            let element = unify::least_restrictive(graph, types).unwrap_or(Type::UNKNOWN);
            Some(graph.type_table_mut().collection(TypeKind::Array, element))
        }
        (Func::Map, _) => {
            let [key, value] = [0, 1].map(|start| {
                let every_other: Vec<_> = types.iter().copied().skip(start).step_by(2).collect();
                unify::least_restrictive(graph, &every_other).unwrap_or(Type::UNKNOWN)
            });
            Some(graph.type_table_mut().map(key, value))
        }
        (Func::Item, &[of, _]) if of.kind == TypeKind::Any => Some(of.with_nullable(true)),
        (Func::Item, &[of, _]) => match *graph.type_table().detail(of)? {
            TypeDetail::Element(item) | TypeDetail::Entry(_, item) => {
                Some(unify::padded(graph, item))
            }
            TypeDetail::Fields(ref fields) => {
                let field = match graph.as_literal(*args.get(1)?)? {
                    Value::String(name) => {
                        fields.iter().find(|field| field.name.eq_ignore_ascii_case(name))
                    }
                    number => fields.get(usize::try_from(number.as_i64()?).ok()?.checked_sub(1)?),
                };
                field.map(|field| field.ty.with_nullable(field.ty.nullable || of.nullable))
            }
            _ => None,
        },
        (Func::JsonType, _) => Some(Type::new(TypeKind::Varchar).with_precision(20)),
        (Func::FormatJson, _) => Some(Type::new(TypeKind::Any)),
        (_, &[value, items]) if func.quantifier().is_some() => {
            let has_null = graph.type_table().element(items).is_none_or(|item| item.nullable);
            Some(Type::BOOLEAN.with_nullable(has_null || value.nullable || items.nullable))
        }
        (Func::Slice, &[rows]) => {
            let first = graph.type_table().fields(graph.type_table().element(rows)?)?.first()?.ty;
            Some(graph.type_table_mut().collection(TypeKind::Multiset, first))
        }
        (Func::ValueToMeasure, &[value]) => {
            let measure = graph.type_table_mut().collection(TypeKind::Measure, value);
            Some(measure.with_nullable(value.nullable))
        }
        _ => None,
    }
}

fn case_type(graph: &mut Graph, args: &[Expr]) -> Option<Type> {
    let result = |branch: &[Expr]| match *branch {
        // `WHEN x IS NOT NULL THEN x` gives no NULL.
        [when, then]
            if graph.func(when) == Some(Func::IsNotNull)
                && graph.args(when).first().is_some_and(|&arg| graph.same(arg, then)) =>
        {
            graph.ty(then).with_nullable(false)
        }
        _ => graph.ty(branch[branch.len() - 1]),
    };
    let results: SmallVec<[Type; 4]> = args.chunks(2).map(result).collect();
    unify::least_restrictive(graph, &results)
}

/// The type of `+`, `-`, `*`, `/`, `/INT` or `MOD`, apart from its nullability.
fn arithmetic_type(graph: &mut Graph, func: Func, a: Type, b: Type) -> Option<Type> {
    if let Some(own) = graph.dialect().arithmetic_type(func, a, b) {
        return Some(own);
    }
    let is_decimal = a.kind.is_exact()
        && b.kind.is_exact()
        && (a.kind == TypeKind::Decimal || b.kind == TypeKind::Decimal);
    if !is_decimal || func == Func::IntegerDivide {
        return match func {
            Func::Mod if !a.kind.is_unknown() => Some(b),
            Func::Add | Func::Subtract => unify::least_restrictive(graph, &[a, b]),
            _ if a.kind.is_interval() => Some(a),
            _ if b.kind.is_interval() => Some(b),
            _ => unify::least_restrictive(graph, &[a, b]),
        };
    }
    let (max_precision, max_scale) = unify::decimal_limits(graph, &[a, b]);
    let ((p1, s1), (p2, s2)) = (a.digits(), b.digits());
    let (precision, scale) = match func {
        Func::Multiply => (p1 + p2, (s1 + s2).min(max_scale)),
        Func::Divide => {
            let least_scale = max_scale.min(6);
            let scale = least_scale.max(s1 + p2 + 1).min(max_scale);
            let precision = p1 - s1 + s2 + scale;
            let has_room = precision <= max_precision - least_scale;
            (precision, if has_room { scale } else { least_scale })
        }
        Func::Mod if s1 == 0 && s2 == 0 => return Some(b),
        Func::Mod => ((p1 - s1).min(p2 - s2) + s1.max(s2), s1.max(s2).min(max_scale)),
        _ => ((p1 - s1).max(p2 - s2) + s1.max(s2) + 1, s1.max(s2)),
    };
    Some(Type::decimal(precision.min(max_precision), scale))
}

/// The length of the strings put together, or -1 if it has no bound.
fn total_length(parts: impl IntoIterator<Item = Type>) -> i32 {
    let add = |total: i32, part: Type| {
        total.checked_add(part.precision()?).filter(|&total| total <= Type::MAX_LENGTH)
    };
    parts.into_iter().try_fold(0, add).unwrap_or(-1)
}

fn varchar_for(parts: impl IntoIterator<Item = Type>) -> Type {
    Type::new(TypeKind::Varchar).with_precision(total_length(parts))
}

fn concatenated(a: Type, b: Type) -> Type {
    let base = match (a.kind, b.kind) {
        (_, TypeKind::Varchar | TypeKind::Varbinary) => b,
        (TypeKind::Any, _) => return a,
        (kind, _) if kind.is_character() || kind.is_binary() => a,
        _ => Type::new(TypeKind::Varchar),
    };
    match total_length([a, b]) {
        -1 => base.varying().with_precision(-1),
        length => base.with_precision(length),
    }
}
