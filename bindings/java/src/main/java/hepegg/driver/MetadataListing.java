package hepegg.driver;

import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.metadata.RelMetadataQuery;
import org.apache.calcite.util.ImmutableBitSet;

/** Lists what Calcite's default metadata providers say of a plan's root, one answer a line. */
final class MetadataListing {
  private MetadataListing() {
  }

  static List<String> of(RelNode rel) {
    RelMetadataQuery query = rel.getCluster().getMetadataQuery();
    List<Integer> unique = IntStream.range(0, rel.getRowType().getFieldCount())
        .filter(column ->
            Boolean.TRUE.equals(query.areColumnsUnique(rel, ImmutableBitSet.of(column))))
        .boxed().toList();
    List<?> collations = query.collations(rel);
    return List.of(
        "rows " + number(query.getRowCount(rel)),
        "least " + number(query.getMinRowCount(rel)),
        "most " + number(query.getMaxRowCount(rel)),
        "distinct " + number(query.getDistinctRowCount(rel, ImmutableBitSet.of(0), null)),
        "cost " + number(query.getCumulativeCost(rel).getRows()),
        "unique columns " + unique,
        "unique rows " + Boolean.TRUE.equals(query.areRowsUnique(rel)),
        "collations " + (collations == null ? List.of() : collations),
        "predicates " + query.getPulledUpPredicates(rel).pulledUpPredicates.stream()
            .map(Object::toString).sorted().toList());
  }

  private static String number(Double value) {
    return value == null ? "unknown" : String.format(Locale.ROOT, "%.3f", value);
  }
}
