//! Asking live Calcite, through the driver in `bindings/java/`.

use hepegg::calcite::Driver;
use serde_json::Value;

/// The driver's answer to each request. `HEPEGG_CALCITE_DRIVER` names a jar to use instead.
pub fn ask_calcite(requests: &[Value]) -> Vec<Value> {
    let mut driver = Driver::start(None).unwrap_or_else(|error| panic!("{error}"));
    requests.iter().map(|request| driver.ask(request).unwrap()).collect()
}
