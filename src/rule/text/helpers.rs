//! The registry of Rust functions that rules can call.

use std::fmt;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use super::datum::{Argument, Datum, Sort, Sorted};
use crate::plan::Graph;
use crate::util::IndexMap;

pub(super) type Arguments = SmallVec<[Datum; 3]>;
type Body = dyn Fn(&mut Graph, Arguments) -> Option<Datum> + Send + Sync;

/// A function with its sorts.
#[derive(Clone)]
pub struct Helper {
    pub(super) parameters: Vec<Sort>,
    pub(super) result: Sort,
    pub(super) body: Arc<Body>,
    /// Its name, if it is built in. Only then may a proof rely on what the name promises.
    pub(super) built_in: Option<Arc<str>>,
}

/// The functions that rule text can call. The default has the built-in ones.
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
#[derive(Clone)]
pub struct Helpers(pub(super) Arc<IndexMap<String, Helper>>);

impl Default for Helpers {
    fn default() -> Self {
        static PRELUDE: LazyLock<Helpers> = LazyLock::new(|| {
            let mut helpers = Helpers(Arc::default());
            super::prelude::add_to(&mut helpers);
            for (name, helper) in Arc::make_mut(&mut helpers.0) {
                helper.built_in = Some(name.as_str().into());
            }
            helpers
        });
        PRELUDE.clone()
    }
}

impl Helpers {
    /// Adds a function of the graph and one to four [`Argument`]s, whose types are checked when a
    /// rule is read. If it gives an `Option`, then `None` fails the guard or result that calls it.
    pub fn add<Signature>(
        &mut self,
        name: &str,
        function: impl HelperFunction<Signature>,
    ) -> &mut Self {
        Arc::make_mut(&mut self.0).insert(name.to_lowercase(), function.into_helper());
        self
    }
}

impl fmt::Debug for Helpers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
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

macro_rules! helper_function {
    ($($argument:ident)*) => {
        impl<F, R: Returned, $($argument: Argument),*> HelperFunction<($($argument,)* R)> for F
        where
            F: Fn(&mut Graph, $($argument),*) -> R + Send + Sync + 'static,
        {
            fn into_helper(self) -> Helper {
                let body = move |graph: &mut Graph, arguments: Arguments| {
                    let mut arguments = arguments.into_iter();
                    self(graph, $($argument::unwrap(arguments.next()?)),*).into_datum()
                };
                let parameters = vec![$(<$argument as Sorted>::SORT),*];
                Helper { parameters, result: R::SORT, body: Arc::new(body), built_in: None }
            }
        }
    };
}

helper_function!(A);
helper_function!(A B);
helper_function!(A B C);
helper_function!(A B C D);
