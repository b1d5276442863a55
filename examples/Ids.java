// Draws IDs from raftid over HTTP. Run it with Java 11 or later: java Ids.java

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;

public class Ids {
    static final String SERVERS = System.getenv()
            .getOrDefault("RAFTID_SERVER", "http://127.0.0.1:7701,http://127.0.0.1:7702,http://127.0.0.1:7703");
    static final String TOKEN = System.getenv().getOrDefault("RAFTID_TOKEN", "");
    static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    /** Asks each node in turn. Repeating a draw is safe: at worst it skips IDs. */
    static long[] draw(String path) throws IOException, InterruptedException {
        IOException failure = null;
        for (String server : SERVERS.split(",")) {
            // Plain text has one ID a line, so no JSON library is needed.
            var request = HttpRequest.newBuilder(URI.create(server + path))
                    .POST(HttpRequest.BodyPublishers.noBody())
                    .header("Accept", "text/plain")
                    .timeout(Duration.ofSeconds(6));
            if (!TOKEN.isEmpty()) request.header("Authorization", "Bearer " + TOKEN);
            try {
                var reply = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
                if (reply.statusCode() == 200) return reply.body().lines().mapToLong(Long::parseLong).toArray();
                failure = new IOException(reply.body());
                if (reply.statusCode() != 503) break;
            } catch (IOException unreachable) {
                failure = unreachable;
            }
        }
        throw failure;
    }

    public static void main(String[] args) throws Exception {
        // start creates the sequence at first use, and is ignored after that.
        System.out.println("order " + draw("/v1/sequences/order_no/next?start=100001")[0]);
        long[] ids = draw("/v1/snowflakes/default/next?count=3");
        System.out.println("snowflakes " + ids[0] + " " + ids[1] + " " + ids[2]);
    }
}
