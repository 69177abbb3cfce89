package hepegg.driver.own;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSet;
import hepegg.driver.base.BadRequest;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Calc;
import org.apache.calcite.rel.core.Correlate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.SetOp;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.Values;

/** A class of an engine's own, and the kind that a program says it is. */
public record OwnOperator(Class<? extends RelNode> type, Kinds.Kind kind) {
  /**
   * Makes the operator that means what a logical one does, with the first {@code create} method or
   * constructor whose parameters all have the types of that one's parts.
   */
  public RelNode like(RelNode logical) {
    Stream<Executable> factories = Stream.of(type.getDeclaredMethods())
        .filter(method -> Modifier.isStatic(method.getModifiers())
            && method.getName().equals("create") && type.isAssignableFrom(method.getReturnType()))
        .map(Executable.class::cast);
    Comparator<Executable> order = Comparator.<Executable, Boolean>comparing(
        Constructor.class::isInstance).thenComparing(it -> -it.getParameterCount())
        .thenComparing(Executable::toString);
    String failure = "no constructor takes just what Calcite's " + kind.logical() + " has";
    for (Executable factory : Stream.concat(factories, Stream.of(type.getDeclaredConstructors()))
        .sorted(order).toList()) {
      Object[] arguments = arguments(factory, parts(logical));
      try {
        if (arguments != null) {
          factory.setAccessible(true);
          return type.cast(factory instanceof Method method ? method.invoke(null, arguments)
              : ((Constructor<?>) factory).newInstance(arguments));
        }
      } catch (ReflectiveOperationException e) {
        failure = BadRequest.describe(e);
      }
    }
    throw new BadRequest("cannot make a " + Kinds.name(type) + ": " + failure);
  }

  private static Object[] arguments(Executable factory, Map<String, List<?>> parts) {
    List<Object> arguments = new ArrayList<>();
    for (Type parameter : factory.getGenericParameterTypes()) {
      String name = parameter.getTypeName()
          .replaceAll("\\? extends |(\\w+\\.)+(Immutable(?=List|Set))?", "");
      List<?> left = parts.getOrDefault(name, List.of());
      if (left.isEmpty()) {
        return null;
      }
      arguments.add(left.get(0));
      parts.put(name, left.subList(1, left.size()));
    }
    // A factory that leaves out an input or a condition makes another operator.
    boolean isWhole = parts.get("RexNode").stream().allMatch(Objects::isNull)
        && (parts.get("RelNode").isEmpty() || parts.get("List<RelNode>").isEmpty());
    return isWhole ? arguments.toArray() : null;
  }

  /** By the name of their type, the values for parameters, in order. */
  private static Map<String, List<?>> parts(RelNode rel) {
    Map<String, List<?>> parts = new HashMap<>();
    parts.put("RelOptCluster", List.of(rel.getCluster()));
    parts.put("RelTraitSet", List.of(rel.getTraitSet()));
    parts.put("RelNode", rel.getInputs());
    parts.put("List<RelNode>", List.of(ImmutableList.copyOf(rel.getInputs())));
    parts.put("List<RelHint>", List.of(ImmutableList.of()));
    parts.put("RelDataType", List.of(rel.getRowType()));
    parts.put("List<String>", List.of(ImmutableList.copyOf(rel.getRowType().getFieldNames())));
    parts.put("Set<CorrelationId>", List.of(ImmutableSet.copyOf(rel.getVariablesSet())));
    parts.put("RelOptTable", Stream.ofNullable(rel.getTable()).toList());
    parts.put("boolean", List.of(rel instanceof SetOp setOp && setOp.all));
    parts.put("RexNode", List.of());
    if (rel instanceof Filter filter) {
      parts.put("RexNode", List.of(filter.getCondition()));
    } else if (rel instanceof Project project) {
      parts.put("List<RexNode>", List.of(ImmutableList.copyOf(project.getProjects())));
    } else if (rel instanceof Calc calc) {
      parts.put("RexProgram", List.of(calc.getProgram()));
    } else if (rel instanceof Join join) {
      parts.put("RexNode", List.of(join.getCondition()));
      parts.put("JoinRelType", List.of(join.getJoinType()));
    } else if (rel instanceof Correlate correlate) {
      parts.put("CorrelationId", List.of(correlate.getCorrelationId()));
      parts.put("ImmutableBitSet", List.of(correlate.getRequiredColumns()));
      parts.put("JoinRelType", List.of(correlate.getJoinType()));
    } else if (rel instanceof Aggregate aggregate) {
      parts.put("ImmutableBitSet", List.of(aggregate.getGroupSet()));
      parts.put("List<ImmutableBitSet>", List.of(aggregate.getGroupSets()));
      parts.put("List<AggregateCall>", List.of(ImmutableList.copyOf(aggregate.getAggCallList())));
    } else if (rel instanceof Sort sort) {
      parts.put("RelCollation", List.of(sort.getCollation()));
      parts.put("RexNode", Arrays.asList(sort.offset, sort.fetch));
    } else if (rel instanceof Values values) {
      parts.put("List<List<RexLiteral>>", List.of(values.tuples));
    }
    return parts;
  }
}
