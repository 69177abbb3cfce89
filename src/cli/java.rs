//! The options that choose a real Calcite.

use std::ffi::OsString;
use std::path::PathBuf;

use hepegg::Result;
use hepegg::calcite::{Driver, Setup};

#[derive(clap::Args)]
pub struct JavaArgs {
    /// The version of Calcite, from 1.35 on [default: that on the class path, or 1.42]
    #[arg(long, value_name = "VERSION")]
    pub calcite: Option<String>,
    /// Your engine's classes and jars, as for `java -cp`
    #[arg(long, visible_alias = "classpath", value_name = "PATH")]
    pub class_path: Option<OsString>,
    /// A driver that is already built [default: $HEPEGG_CALCITE_DRIVER, or one that Maven builds]
    #[arg(long, value_name = "JAR", conflicts_with = "calcite")]
    pub driver: Option<PathBuf>,
}

impl JavaArgs {
    pub fn start(&self) -> Result<Driver> {
        let mut setup = Setup::default();
        (setup.jar, setup.version) = (self.driver.clone(), self.calcite.clone());
        setup.class_path = self.class_path.clone();
        if setup.needs_build() {
            eprintln!("Building the Calcite driver with Maven, once for this version.");
        }
        Driver::start_with(&setup)
    }
}
