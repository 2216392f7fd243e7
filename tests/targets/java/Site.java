// Site DIRECTORY: Tomcat serves the pages there on loopback, and says on which port.
package shop;

import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

public class Site {
    public static void main(String[] arguments) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("compression", "on");
        tomcat.addWebapp("", arguments[0]);
        tomcat.start();
        System.out.println("ready " + connector.getLocalPort());
        tomcat.getServer().await();
    }
}
