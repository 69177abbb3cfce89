//! Apache Calcite's HepPlanner, modelled exactly on an e-graph.
