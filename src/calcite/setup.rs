//! Which driver to start, and building it from the source that the library carries.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use crate::{Error, Result};

const JAR_VARIABLE: &str = "HEPEGG_CALCITE_DRIVER";
const CACHE_VARIABLE: &str = "HEPEGG_CACHE";
const DEFAULT_VERSION: &str = "1.42.0";
const OLDEST_MINOR: u32 = 35;
/// The path and the text of each file of `bindings/java` that Maven needs.
const SOURCE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/java.rs"));

/// Which Calcite a [`Driver`](super::Driver) holds, and what else is on its class path.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Setup {
    /// A driver that is already built.
    pub jar: Option<PathBuf>,
    /// Calcite's version, such as `1.36`. The default is that of a `calcite-core` jar on the class
    /// path, or else 1.42.
    pub version: Option<String>,
    /// Your own classes, as for `java -cp`.
    pub class_path: Option<OsString>,
}

impl Setup {
    /// Whether starting the driver would have to build it first, which takes Maven a while.
    pub fn needs_build(&self) -> bool {
        let cached = || cached_jar(&self.version().ok()?).ok();
        self.given_jar().is_none() && cached().is_some_and(|jar| !jar.is_file())
    }

    pub(super) fn command(&self) -> Result<Command> {
        let jar = match self.given_jar() {
            Some(jar) if jar.is_file() => jar,
            Some(jar) => {
                let error = format!("there is no Calcite driver at {}", jar.display());
                return Err(Error::input(error).with_help(format!(
                    "name no jar and unset {JAR_VARIABLE}, and Maven will build one"
                )));
            }
            None => built_jar(&self.version()?)?,
        };
        let mut java = Command::new("java");
        let Some(class_path) = &self.class_path else {
            java.arg("-jar").arg(jar);
            return Ok(java);
        };
        let mut agent = OsString::from("-javaagent:");
        agent.push(&jar);
        let entries = env::join_paths([jar].into_iter().chain(env::split_paths(class_path)))
            .map_err(|error| Error::input(format!("bad class path: {error}")))?;
        java.arg(agent).args(["-Dhepegg.ownRules=true", "-cp"]).arg(entries);
        java.arg("hepegg.driver.Main");
        Ok(java)
    }

    fn given_jar(&self) -> Option<PathBuf> {
        let any_version = self.asked_version().is_none_or(|version| version == DEFAULT_VERSION);
        self.jar.clone().or_else(|| variable(JAR_VARIABLE).filter(|_| any_version))
    }

    fn asked_version(&self) -> Option<String> {
        let on_class_path = || {
            env::split_paths(self.class_path.as_ref()?).find_map(|entry| {
                let name = entry.file_name()?.to_str()?;
                let version = name.strip_prefix("calcite-core-")?.strip_suffix(".jar")?;
                version.split('.').all(|part| part.parse::<u32>().is_ok()).then(|| version.into())
            })
        };
        let version = self.version.clone().or_else(on_class_path)?;
        Some(if version.matches('.').count() == 1 { version + ".0" } else { version })
    }

    fn version(&self) -> Result<String> {
        let version = self.asked_version().unwrap_or(DEFAULT_VERSION.into());
        match version.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok([1, minor, _]) if *minor >= OLDEST_MINOR => Ok(version),
            _ => {
                let asked = self.version.as_ref().unwrap_or(&version);
                Err(Error::input(format!("the driver cannot be built for Calcite `{asked}`"))
                    .with_help("give a version from 1.35 to 1.42"))
            }
        }
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Each state of the source has its own folder, so that an upgrade never finds a stale jar.
fn cached_jar(version: &str) -> Result<PathBuf> {
    let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let cache = variable(CACHE_VARIABLE).or_else(|| Some(shared()?.join("hepegg")));
    let cache = cache.and_then(|cache| std::path::absolute(cache).ok()).ok_or_else(|| {
        Error::input("there is no folder to keep the Calcite driver in")
            .with_help(format!("set {CACHE_VARIABLE} to one"))
    })?;
    let mut hasher = DefaultHasher::new();
    SOURCE.hash(&mut hasher);
    Ok(cache.join(format!("driver-{:016x}/calcite-driver-{version}.jar", hasher.finish())))
}

fn built_jar(version: &str) -> Result<PathBuf> {
    let jar = cached_jar(version)?;
    if jar.is_file() {
        return Ok(jar);
    }
    let folder = jar.parent().expect("it is in the cache");
    let unwritable = |error: io::Error| {
        Error::input(format!("cannot write to {}: {error}", folder.display()))
            .with_help(format!("set {CACHE_VARIABLE} to another folder"))
    };
    let _lock = lock(folder).map_err(unwritable)?;
    // Another process may have built it while this one waited.
    if !jar.is_file() {
        let project = folder.join("build");
        unpack(&project).map_err(unwritable)?;
        let built = run_maven(&project, version)?;
        fs::rename(built, &jar).and_then(|()| fs::remove_dir_all(project)).map_err(unwritable)?;
    }
    Ok(jar)
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("lock"))?;
    file.lock()?;
    Ok(file)
}

fn unpack(project: &Path) -> io::Result<()> {
    SOURCE.iter().try_for_each(|(name, text)| {
        let path = project.join(name);
        fs::create_dir_all(path.parent().expect("it is in the project"))?;
        fs::write(path, text)
    })
}

fn run_maven(project: &Path, version: &str) -> Result<PathBuf> {
    let output = Command::new(if cfg!(windows) { "mvn.cmd" } else { "mvn" })
        .args(["-q", "-B", "package", "-Dmaven.test.skip", "-Dmaven.compiler.failOnWarning=false"])
        .arg(format!("-Dcalcite.version={version}"))
        .current_dir(project)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| {
            Error::input(format!("cannot start `mvn` to build the Calcite driver: {error}"))
                .with_help("install Maven and a JDK, 17 or later, and put them on the PATH")
        })?;
    if output.status.success() {
        return Ok(project.join(format!("target/calcite-driver-{version}.jar")));
    }
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let said: Vec<_> = said.lines().filter(|line| !line.trim().is_empty()).take(5).collect();
    Err(Error::input(format!(
        "Maven could not build the driver for Calcite {version}:\n{}",
        said.join("\n")
    ))
    .with_help("it needs a JDK, 17 or later, and a repository that has this version of Calcite"))
}
