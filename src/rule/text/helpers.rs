//! The registry of Rust functions that rules can call.

use std::fmt;
use std::sync::{Arc, LazyLock};

use super::datum::{Argument, Datum, Sort, Sorted};
use crate::plan::{Graph, List};
use crate::util::{HashMap, IndexMap};

type Body = dyn Fn(&mut Graph, &mut [Datum]) -> Option<Datum> + Send + Sync;

/// A function with its sorts.
#[derive(Clone)]
pub struct Helper {
    pub(super) parameters: List<Sort>,
    pub(super) result: Sort,
    pub(super) body: Arc<Body>,
    /// Its name, if it is built in. Only then may a proof rely on what the name promises.
    pub(super) built_in: Option<&'static str>,
}

/// Your own functions, which rule text can call besides the built-in ones.
///
/// ```
/// use hepegg::plan::{Graph, Rel};
/// use hepegg::program::ProgramReader;
/// use hepegg::rule::Helpers;
///
/// let mut helpers = Helpers::default();
/// helpers.add("is-narrow", |graph: &mut Graph, plan: Rel| graph.width(plan) < 3);
/// let text = "rewrite SORT_AWAY: (sort _ none none ?x) if (is-narrow ?x) => ?x";
/// ProgramReader::new().helpers(helpers).read(text)?;
/// # Ok::<(), hepegg::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Helpers(pub(super) IndexMap<String, Helper>);

impl Helpers {
    /// Adds a function of the graph and up to four [`Argument`]s, whose types are checked when a
    /// rule is read. If it gives an `Option`, then `None` fails the guard or result that calls it.
    /// It hides a built-in helper of the same name.
    pub fn add<Signature>(
        &mut self,
        name: &str,
        function: impl HelperFunction<Signature>,
    ) -> &mut Self {
        self.0.insert(name.to_lowercase(), function.into_helper());
        self
    }
}

impl fmt::Debug for Helpers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// The built-in helpers. Those that share a name differ in the sorts that they take.
#[derive(Default)]
pub(super) struct Vocabulary(pub HashMap<&'static str, Vec<Helper>>);

impl Vocabulary {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Vocabulary> = LazyLock::new(super::vocabulary::all);
        &BUILT_IN
    }

    pub fn add<Signature>(
        &mut self,
        name: &'static str,
        function: impl HelperFunction<Signature>,
    ) -> &mut Self {
        let helper = Helper { built_in: Some(name), ..function.into_helper() };
        self.0.entry(name).or_default().push(helper);
        self
    }

    /// Adds a function that is written once for many sorts.
    pub fn add_untyped(
        &mut self,
        name: &'static str,
        (parameters, result): (&[Sort], Sort),
        body: impl Fn(&mut Graph, &mut [Datum]) -> Option<Datum> + Send + Sync + 'static,
    ) -> &mut Self {
        let (parameters, body) = (parameters.into(), Arc::new(body));
        let helper = Helper { parameters, result, body, built_in: Some(name) };
        self.0.entry(name).or_default().push(helper);
        self
    }
}

/// A function that [`Helpers::add`] takes.
pub trait HelperFunction<Signature> {
    #[doc(hidden)]
    fn into_helper(self) -> Helper;
}

pub trait Returned {
    const SORT: Sort;

    fn into_datum(self) -> Option<Datum>;
}

impl<T: Argument> Returned for T {
    const SORT: Sort = <T as Sorted>::SORT;

    fn into_datum(self) -> Option<Datum> {
        Some(self.wrap())
    }
}

impl<T: Argument> Returned for Option<T> {
    const SORT: Sort = <T as Sorted>::SORT;

    fn into_datum(self) -> Option<Datum> {
        self.map(T::wrap)
    }
}

/// Moves an argument out of its place.
pub(super) fn take<T: Sorted>(argument: &mut Datum) -> Option<T> {
    T::unwrap(std::mem::replace(argument, Datum::Truth(false)))
}

macro_rules! helper_function {
    ($($argument:ident $value:ident)*) => {
        impl<F, R: Returned, $($argument: Argument),*> HelperFunction<($($argument,)* R,)> for F
        where
            F: Fn(&mut Graph, $($argument),*) -> R + Send + Sync + 'static,
        {
            fn into_helper(self) -> Helper {
                let body = move |graph: &mut Graph, arguments: &mut [Datum]| {
                    let [$($value),*] = arguments else { return None };
                    self(graph, $(take::<$argument>($value)?),*).into_datum()
                };
                let parameters = [$(<$argument as Sorted>::SORT),*].into();
                Helper { parameters, result: R::SORT, body: Arc::new(body), built_in: None }
            }
        }
    };
}

helper_function!();
helper_function!(A a);
helper_function!(A a B b);
helper_function!(A a B b C c);
helper_function!(A a B b C c D d);
