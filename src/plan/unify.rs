//! The common type of several types, as Calcite's type factory finds it.

use smallvec::SmallVec;

use super::{Field, Graph, SetKind, Type, TypeDetail, TypeKind, Types};

/// The most digits that a DECIMAL can be declared with.
const MAX_DIGITS: i32 = 1000;

/// The narrowest type that holds the values of all, if there is one.
pub fn least_restrictive(graph: &mut Graph, types: &[Type]) -> Option<Type> {
    let first = *types.first()?;
    let nullable = types.iter().any(|ty| ty.nullable || ty.kind == TypeKind::Null);
    let common = if types.iter().all(|ty| ty.equals_sans_nullability(first)) {
        first
    } else if graph.dialect().is_engine() {
        let mut typed = types.iter().copied().filter(|ty| ty.kind != TypeKind::Null);
        let (first, dialect) = (typed.next().unwrap_or(first), graph.dialect());
        typed.try_fold(first, |a, b| dialect.common_type(a, b)).unwrap_or(Type::UNKNOWN)
    } else if types.iter().any(|ty| ty.kind.is_unknown()) {
        Type::UNKNOWN
    } else if types.iter().any(|ty| ty.kind == TypeKind::Any) {
        Type::new(TypeKind::Any)
    } else {
        let mut typed = types.iter().copied().filter(|ty| ty.kind != TypeKind::Null);
        let first = typed.next().unwrap_or(first);
        typed.try_fold(first, |a, b| common_type(graph, a, b))?
    };
    let common = common.with_nullable(false);
    Some(if nullable { padded(graph, common) } else { common })
}

/// The common type of two, apart from its nullability.
fn common_type(graph: &mut Graph, a: Type, b: Type) -> Option<Type> {
    use TypeKind::Decimal;
    let wider = if b.digits().0 > a.digits().0 { b } else { a };
    Some(match (a.kind, b.kind) {
        _ if a.equals_sans_nullability(b) => a,
        (x, y) if x.is_integer() && y.is_integer() => wider,
        (x, y) if x.is_exact() && y.is_exact() => {
            let ((p1, s1), (p2, s2)) = (a.digits(), b.digits());
            let (max_precision, max_scale) = decimal_limits(graph, &[a, b]);
            let whole = (p1 - s1).max(p2 - s2).min(max_precision);
            let room = (max_precision - whole).min(max_scale);
            let scale = s1.max(s2).min(room);
            Type::decimal(whole + scale, scale)
        }
        (x, y) if x.is_approximate() && y.is_approximate() => wider,
        (x, Decimal) | (Decimal, x) if x.is_approximate() => Type::DOUBLE,
        (x, y) if x.is_numeric() && y.is_numeric() => {
            if x.is_approximate() {
                a
            } else {
                b
            }
        }
        (x, y) if x.is_character() && y.is_character() || x.is_binary() && y.is_binary() => {
            let length = a.precision().zip(b.precision()).map_or(-1, |(a, b)| a.max(b));
            (if a == a.varying() { a } else { b }).with_precision(length)
        }
        (x, y) if x.is_interval() && y.is_interval() => common_interval(a, b)?,
        (x, y) if x.is_datetime() && (y.is_interval() || y.is_integer()) => shifted(a, b),
        (x, y) if y.is_datetime() && (x.is_interval() || x.is_exact()) => shifted(b, a),
        (x, y) if x.is_datetime() && x == y => wider,
        (x, y) if x.is_timestamp() && y.is_timestamp() || x.is_time() && y.is_time() => a,
        _ => common_compound(graph, a, b)?,
    })
}

fn common_compound(graph: &mut Graph, a: Type, b: Type) -> Option<Type> {
    let details = (graph.type_table().detail(a)?.clone(), graph.type_table().detail(b)?.clone());
    let detail = match details {
        (TypeDetail::Element(x), TypeDetail::Element(y)) => {
            TypeDetail::Element(least_restrictive(graph, &[x, y])?)
        }
        (TypeDetail::Entry(k1, v1), TypeDetail::Entry(k2, v2)) => TypeDetail::Entry(
            least_restrictive(graph, &[k1, k2])?,
            least_restrictive(graph, &[v1, v2])?,
        ),
        (TypeDetail::Fields(x), TypeDetail::Fields(y)) if x.len() == y.len() => {
            let common = |(x, y): (&Field, &Field)| {
                Some(Field::new(x.name.clone(), least_restrictive(graph, &[x.ty, y.ty])?))
            };
            TypeDetail::Fields(x.iter().zip(y.iter()).map(common).collect::<Option<_>>()?)
        }
        _ => return None,
    };
    Some(graph.type_table_mut().with_detail(a, detail))
}

/// The column types of a set operation over inputs with these rows, which are not all alike.
pub(super) fn set_op_types(graph: &mut Graph, _kind: SetKind, rows: &[Types]) -> Types {
    let common = |index| {
        let column: SmallVec<[Type; 4]> =
            rows.iter().filter_map(|row| row.get(index).copied()).collect();
        least_restrictive(graph, &column).unwrap_or(Type::UNKNOWN)
    };
    (0..rows[0].len()).map(common).collect()
}

/// `ty`, nullable in each of its parts as `model` is: the type of a cast of a `model`.
pub(crate) fn with_nullability_of(graph: &mut Graph, ty: Type, model: Type) -> Type {
    let table = graph.type_table();
    let detail = match (table.detail(ty).cloned(), table.detail(model).cloned()) {
        (Some(TypeDetail::Element(own)), Some(TypeDetail::Element(other))) => {
            TypeDetail::Element(with_nullability_of(graph, own, other))
        }
        (Some(TypeDetail::Fields(own)), Some(TypeDetail::Fields(other))) => {
            let field = |(own, other): (&Field, &Field)| {
                Field::new(own.name.clone(), with_nullability_of(graph, own.ty, other.ty))
            };
            TypeDetail::Fields(own.iter().zip(other.iter()).map(field).collect())
        }
        _ => return ty.with_nullable(model.nullable),
    };
    graph.type_table_mut().with_detail(ty.with_nullable(model.nullable), detail)
}

/// The most digits of a DECIMAL that is derived from `sources`, and the most after its point.
/// Those of the type system do not bind where a declared type already has more.
pub(crate) fn decimal_limits(graph: &Graph, sources: &[Type]) -> (i32, i32) {
    let system = &graph.settings().types;
    let limits = (system.max_decimal_precision, system.max_decimal_scale);
    let is_wider = |ty: &Type| {
        ty.kind == TypeKind::Decimal && (ty.digits().0 > limits.0 || ty.digits().1 > limits.1)
    };
    if sources.iter().any(is_wider) { (MAX_DIGITS, MAX_DIGITS) } else { limits }
}

/// `DECIMAL(precision, scale)`, cut to the digits that a type derived from `sources` may have.
pub(crate) fn derived_decimal(graph: &Graph, precision: i32, scale: i32, sources: &[Type]) -> Type {
    let (max_precision, max_scale) = decimal_limits(graph, sources);
    Type::decimal(precision.min(max_precision), scale.min(max_scale))
}

/// The type of a column that may be padded with NULL, as by an outer join.
#[inline]
pub fn padded(graph: &mut Graph, ty: Type) -> Type {
    if ty.kind == TypeKind::Row {
        graph.type_table_mut().padded(ty)
    } else {
        ty.with_nullable(true)
    }
}

/// The type of a datetime that an interval or a number was added to.
fn shifted(datetime: Type, by: Type) -> Type {
    match (datetime.precision(), by.scale()) {
        (Some(digits), Some(fraction)) if by.kind.is_interval() && fraction > digits => {
            datetime.with_precision(fraction.min(3))
        }
        _ => datetime,
    }
}

/// The interval type that spans the units of both.
fn common_interval(a: Type, b: Type) -> Option<Type> {
    let ((start_a, end_a), (start_b, end_b)) = (a.kind.units()?, b.kind.units()?);
    let kind = TypeKind::interval(start_a.min(start_b), end_a.max(end_b))?;
    let leading = match start_a.cmp(&start_b) {
        std::cmp::Ordering::Less => a.precision(),
        std::cmp::Ordering::Equal => a.precision().max(b.precision()),
        std::cmp::Ordering::Greater => b.precision(),
    };
    let ty = Type::new(kind).with_precision(leading.unwrap_or(-1));
    Some(a.scale().max(b.scale()).map_or(ty, |scale| ty.with_scale(scale)))
}
