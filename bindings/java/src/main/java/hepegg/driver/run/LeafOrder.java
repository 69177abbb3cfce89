package hepegg.driver.run;

import com.google.common.collect.Lists;
import hepegg.driver.base.BadRequest;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.List;
import org.apache.calcite.plan.hep.HepMatchOrder;
import org.apache.calcite.util.graph.DefaultEdge;
import org.apache.calcite.util.graph.DirectedGraph;
import org.apache.calcite.util.graph.TopologicalOrderIterator;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.commons.ClassRemapper;
import org.objectweb.asm.commons.SimpleRemapper;

/**
 * An agent that decides the order of BOTTOM_UP, by changing the loaded bytecode of Calcite's
 * topological iterator. Going back to {@link Mode#UNMODIFIED} restores the class's own bytes.
 */
public final class LeafOrder implements ClassFileTransformer {
  private static final String ITERATOR = "org/apache/calcite/util/graph/TopologicalOrderIterator";
  private static final LeafOrder TRANSFORMER = new LeafOrder();
  private static Instrumentation instrumentation;
  private static Mode mode = Mode.UNMODIFIED;

  /** What BOTTOM_UP does. */
  public enum Mode {
    /** Leaves come in the order of a HashMap keyed on identity. */
    UNMODIFIED,
    /** That map is a LinkedHashMap, so leaves come in creation order. */
    PINNED,
    /** TOP_DOWN's list reversed, as up to Calcite 1.39. */
    REVERSED
  }

  private LeafOrder() {
  }

  /** Called by the JVM before {@code main}, as the jar's manifest asks. */
  public static void agentmain(String arguments, Instrumentation given) {
    instrumentation = given;
  }

  /** Called instead when the jar is a {@code -javaagent}, to run with a class path. */
  public static void premain(String arguments, Instrumentation given) {
    instrumentation = given;
  }

  public static void set(Mode wanted) {
    if (wanted == mode) {
      return;
    }
    if (instrumentation == null) {
      throw new BadRequest("pinning needs the driver to be started with `java -jar`");
    }
    mode = wanted;
    instrumentation.removeTransformer(TRANSFORMER);
    if (wanted != Mode.UNMODIFIED) {
      instrumentation.addTransformer(TRANSFORMER, true);
    }
    try {
      instrumentation.retransformClasses(TopologicalOrderIterator.class);
    } catch (UnmodifiableClassException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Stands in for the iterator's {@code of(graph, order)} under {@link Mode#REVERSED}. */
  public static <V> Iterable<V> reversed(DirectedGraph<V, DefaultEdge> graph, HepMatchOrder order) {
    List<V> topDown = Lists.newArrayList(TopologicalOrderIterator.of(graph));
    return order == HepMatchOrder.BOTTOM_UP ? Lists.reverse(topDown) : topDown;
  }

  @Override public byte[] transform(ClassLoader loader, String name, Class<?> redefined,
      ProtectionDomain domain, byte[] bytes) {
    if (!ITERATOR.equals(name)) {
      return null;
    }
    ClassWriter writer = new ClassWriter(0);
    new ClassReader(bytes).accept(mode == Mode.PINNED
        ? new ClassRemapper(
            writer, new SimpleRemapper("java/util/HashMap", "java/util/LinkedHashMap"))
        : new Redirection(writer), 0);
    return writer.toByteArray();
  }

  /** Replaces the body of {@code of(graph, order)} with a call of {@link #reversed}. */
  private static final class Redirection extends ClassVisitor {
    Redirection(ClassVisitor next) {
      super(Opcodes.ASM9, next);
    }

    @Override public MethodVisitor visitMethod(int access, String name, String descriptor,
        String signature, String[] exceptions) {
      MethodVisitor method = super.visitMethod(access, name, descriptor, signature, exceptions);
      if (!name.equals("of") || !descriptor.contains("HepMatchOrder")) {
        return method;
      }
      method.visitCode();
      method.visitVarInsn(Opcodes.ALOAD, 0);
      method.visitVarInsn(Opcodes.ALOAD, 1);
      method.visitMethodInsn(Opcodes.INVOKESTATIC, LeafOrder.class.getName().replace('.', '/'),
          "reversed", descriptor, false);
      method.visitInsn(Opcodes.ARETURN);
      method.visitMaxs(2, 2);
      method.visitEnd();
      return null;
    }
  }
}
