package io.pgtrail.runtime.status;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import io.pgtrail.support.Samples;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import org.junit.jupiter.api.Test;

class StatisticsTest {
  private final ChangeCounters counters = new ChangeCounters();
  private final Statistics statistics = new Statistics(counters, (code, text) -> {}, Instant.EPOCH);

  private void insertInto(TableName table) {
    counters.counter(new ChangeCounters.Flow(null, table, table)).count(RowChange.Kind.INSERT);
  }

  private long inserts(Statistics.Period period) {
    return statistics.entries().stream()
        .filter(entry -> entry.period() == period)
        .mapToLong(entry -> entry.counts().inserts())
        .sum();
  }

  @Test
  void droppedTablesKeepTheirCountsInEachPeriodAndTakeNoRoom() {
    TableName recreated = Samples.name("public.recreated");
    insertInto(recreated);
    counters.retire(List.of(recreated));
    insertInto(recreated);
    for (int i = 0; i < 1000; i++) {
      TableName table = Samples.name("public.t" + i);
      insertInto(table);
      counters.retire(List.of(table));
      counters.commit();
      if (i == 699) {
        statistics.reset();
      }
    }
    statistics.tick(Instant.EPOCH.atZone(ZoneOffset.UTC));

    assertThat(inserts(Statistics.Period.TOTAL)).isEqualTo(1002);
    assertThat(inserts(Statistics.Period.LATEST)).isEqualTo(300);
    assertThat(counters.totals()).hasSizeLessThan(210);
    assertThat(counters.totals().get(new ChangeCounters.Flow(null, recreated, recreated)).inserts())
        .isEqualTo(2);
  }
}
