package hepegg.driver.run;

import hepegg.driver.base.BadRequest;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import org.apache.calcite.util.graph.TopologicalOrderIterator;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.commons.ClassRemapper;
import org.objectweb.asm.commons.SimpleRemapper;

/**
 * Pins the order in which BOTTOM_UP visits leaves.
 *
 * <p>Calcite's topological iterator keeps vertices in a HashMap keyed on identity. While pinned,
 * this agent has the loaded class make a LinkedHashMap instead, which gives creation order.
 * Unpinning restores the class's own bytes.
 */
public final class LeafOrder implements ClassFileTransformer {
  private static final LeafOrder TRANSFORMER = new LeafOrder();
  private static Instrumentation instrumentation;
  private static boolean pinned;

  private LeafOrder() {
  }

  /** Called by the JVM before {@code main}, as the jar's manifest asks. */
  public static void agentmain(String arguments, Instrumentation given) {
    instrumentation = given;
  }

  public static void setPinned(boolean wanted) {
    if (wanted == pinned) {
      return;
    }
    if (instrumentation == null) {
      throw new BadRequest("pinning needs the driver to be started with `java -jar`");
    }
    if (wanted) {
      instrumentation.addTransformer(TRANSFORMER, true);
    } else {
      instrumentation.removeTransformer(TRANSFORMER);
    }
    try {
      instrumentation.retransformClasses(TopologicalOrderIterator.class);
    } catch (UnmodifiableClassException e) {
      throw new IllegalStateException(e);
    }
    pinned = wanted;
  }

  @Override public byte[] transform(ClassLoader loader, String name, Class<?> redefined,
      ProtectionDomain domain, byte[] bytes) {
    if (!"org/apache/calcite/util/graph/TopologicalOrderIterator".equals(name)) {
      return null;
    }
    ClassWriter writer = new ClassWriter(0);
    new ClassReader(bytes).accept(new ClassRemapper(writer,
        new SimpleRemapper("java/util/HashMap", "java/util/LinkedHashMap")), 0);
    return writer.toByteArray();
  }
}
