import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Repartitioned;

/**
 * Reads a number of records, commits them, prints "done", and then stays in its group and reads nothing more.
 *
 * <p>Arguments: role (classic, consumer, streams or share), brokers, group, topic, records, a scratch folder. The role
 * repartition is a Streams application that keeps reading, and that purges its repartition topic after each commit.
 */
public final class Clients {
    private static final Duration POLL = Duration.ofMillis(100);
    private static final Duration TIMEOUT = Duration.ofSeconds(90);

    private Clients() {}

    public static void main(String[] arguments) throws Exception {
        String role = arguments[0];
        String group = arguments[2];
        String topic = arguments[3];
        int records = Integer.parseInt(arguments[4]);
        Properties settings = new Properties();
        settings.put("bootstrap.servers", arguments[1]);
        settings.put("client.id", "java-" + role);
        settings.put("enable.metrics.push", "false");
        Thread watchdog = startWatchdog();
        Runnable done = () -> {
            watchdog.interrupt();
            System.out.println("done");
        };
        switch (role) {
            case "streams" -> stream(settings, group, topic, records, arguments[5], done);
            case "repartition" -> repartition(settings, group, topic, arguments[5], done);
            case "share" -> share(settings, group, topic, records, done);
            default -> consume(settings, role, group, topic, records, done);
        }
    }

    /** Exits after the timeout, so that the test that waits for "done" does not hang. */
    private static Thread startWatchdog() {
        Thread watchdog = new Thread(() -> {
            try {
                Thread.sleep(TIMEOUT.toMillis());
                Runtime.getRuntime().halt(1);
            } catch (InterruptedException finished) {
                Thread.currentThread().interrupt();
            }
        });
        watchdog.setDaemon(true);
        watchdog.start();
        return watchdog;
    }

    private static void consume(Properties settings, String protocol, String group, String topic, int records, Runnable done) {
        settings.putAll(Map.of("group.id", group, "group.protocol", protocol, "auto.offset.reset", "earliest"));
        settings.putAll(Map.of("enable.auto.commit", "false", "max.poll.records", "1"));
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of(topic));
            for (int read = 0; read < records; ) {
                read += consumer.poll(POLL).count();
            }
            consumer.commitSync();
            consumer.pause(consumer.assignment());
            done.run();
            while (true) {
                consumer.poll(POLL);
            }
        }
    }

    private static void stream(Properties settings, String group, String topic, int records, String folder, Runnable done)
            throws Exception {
        settings.putAll(Map.of("application.id", group, "group.protocol", "streams", "state.dir", folder));
        settings.put("commit.interval.ms", "100");
        AtomicInteger read = new AtomicInteger();
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(topic, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).foreach((key, value) -> read.incrementAndGet());
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.start();
        try (Admin admin = Admin.create(settings)) {
            while (read.get() < records || committed(admin, group) < records) {
                Thread.sleep(POLL.toMillis());
            }
        }
        streams.pause();
        // A poll that is in progress may still deliver records.
        Thread.sleep(5 * POLL.toMillis());
        done.run();
    }

    private static void repartition(Properties settings, String group, String topic, String folder, Runnable done) throws Exception {
        settings.putAll(Map.of("application.id", group, "state.dir", folder));
        settings.putAll(Map.of("commit.interval.ms", "3000", "repartition.purge.interval.ms", "1"));
        StreamsBuilder builder = new StreamsBuilder();
        var options = Repartitioned.with(Serdes.ByteArray(), Serdes.ByteArray()).withName("keys");
        builder.stream(topic, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).repartition(options).foreach((key, value) -> {});
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.start();
        while (streams.state() != KafkaStreams.State.RUNNING) {
            Thread.sleep(POLL.toMillis());
        }
        done.run();
    }

    private static long committed(Admin admin, String group) throws Exception {
        var offsets = admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
        return offsets.values().stream().mapToLong(offset -> offset.offset()).sum();
    }

    private static void share(Properties settings, String group, String topic, int records, Runnable done) throws Exception {
        try (Admin admin = Admin.create(settings)) {
            var fromStart = new AlterConfigOp(new ConfigEntry("share.auto.offset.reset", "earliest"), AlterConfigOp.OpType.SET);
            admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.GROUP, group), List.of(fromStart))).all().get();
        }
        settings.put("group.id", group);
        try (var consumer = new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of(topic));
            for (int read = 0; read < records; ) {
                read += consumer.poll(POLL).count();
            }
            consumer.commitSync();
            done.run();
            Thread.currentThread().join();
        }
    }
}
