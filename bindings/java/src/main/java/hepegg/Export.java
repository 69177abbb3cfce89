package hepegg;

import hepegg.driver.json.PlanWriter;
import hepegg.export.DeclarationText;
import hepegg.export.InstructionText;
import hepegg.export.SchemaText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepProgram;
import org.apache.calcite.rel.RelNode;

/**
 * Writes an engine's program, schema and plan as hepegg's files.
 *
 * <pre>{@code
 * new Export().stage(subQueries).decorrelate().stage(cleanUp).plan(rel).writeTo(folder);
 * }</pre>
 *
 * <p>A stock rule goes by its constant, or is a {@code variant} if it has a Config of its own. Any
 * other becomes {@code extern}, with its operands.
 */
public final class Export {
  private final DeclarationText declarations = new DeclarationText();
  private final InstructionText instructions = new InstructionText(declarations);
  private final SchemaText schema = new SchemaText();
  private final StringBuilder stages = new StringBuilder();
  private String plan;

  /** Adds a stage that runs a program on a planner with the default options. */
  public Export stage(HepProgram program) {
    return append("stage {\n" + instructions.of(program).indent(2) + "}");
  }

  /** Adds a stage with a planner's program, options and registered rules. */
  public Export stage(HepPlanner planner) {
    return append("stage {\n" + instructions.of(planner).indent(2) + "}");
  }

  /** Adds a call of {@code RelDecorrelator.decorrelateQuery}. */
  public Export decorrelate() {
    return append("decorrelate");
  }

  /** Adds a call of {@code TopDownGeneralDecorrelator.decorrelateQuery}. */
  public Export decorrelateTopDown() {
    return append("decorrelate top_down");
  }

  /** Adds a call of {@code RelFieldTrimmer.trim}. */
  public Export trim() {
    return append("trim");
  }

  /** Sets the plan. Its tables and functions join the schema, and its classes are declared. */
  public Export plan(RelNode rel) {
    PlanWriter writer = PlanWriter.of(rel, new RelNode[0]);
    writer.operators().forEach(declarations::operator);
    schema.add(writer);
    plan = writer.json().toString();
    return this;
  }

  /** The text of the program. */
  public String program() {
    return declarations + stages.toString();
  }

  /** The text of the schema. */
  public String schema() {
    return schema.toString();
  }

  /** The plan as JSON, with all its types. */
  public String plan() {
    if (plan == null) {
      throw new IllegalStateException("no plan has been given");
    }
    return plan;
  }

  /** Writes program.hep and, if there is a plan, schema.sql and plan.json. */
  public void writeTo(Path folder) throws IOException {
    Files.createDirectories(folder);
    Files.writeString(folder.resolve("program.hep"), program());
    if (plan != null) {
      Files.writeString(folder.resolve("schema.sql"), schema());
      Files.writeString(folder.resolve("plan.json"), plan + "\n");
    }
  }

  private Export append(String lines) {
    stages.append(lines).append('\n');
    return this;
  }
}
