// Changes a rule's operands for one kind of operator: the nth, or all if that is 0.
record Operands(Class<?> kind, int nth, Class<? extends RelNode> type,
    java.util.function.Predicate<RelNode> test) {
  RelRule.Config in(RelRule.Config config) {
    return config.withOperandSupplier(b -> b.exactly(copy(config.toRule().getOperand(), new int[1])));
  }

  @SuppressWarnings({"deprecation", "unchecked"})
  RelOptRuleOperand copy(RelOptRuleOperand old, int[] met) {
    boolean changes = kind.isAssignableFrom(old.getMatchedClass()) && (++met[0] == nth || nth == 0);
    java.util.function.Predicate<RelNode> own;
    try {
      var field = RelOptRuleOperand.class.getDeclaredField("predicate");
      field.setAccessible(true);
      own = (java.util.function.Predicate<RelNode>) field.get(old);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
    var inputs = old.getChildOperands().stream().map(input -> copy(input, met)).toList();
    Class<? extends RelNode> matched = changes && type != null ? type : old.getMatchedClass();
    return RelOptRule.operandJ((Class<RelNode>) matched, old.trait,
        changes ? own.and(test) : own, new RelOptRuleOperandChildren(old.childPolicy, inputs));
  }
}
