<!-- The schema registry that the integration tests run on. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>otelsink</groupId>
  <artifactId>registrytest</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.6.1</version>
        <configuration>
          <artifactItems>
            <artifactItem>
              <groupId>io.apicurio</groupId>
              <artifactId>apicurio-registry-app</artifactId>
              <version>2.3.1.Final</version>
              <type>tar.gz</type>
              <classifier>all</classifier>
            </artifactItem>
          </artifactItems>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
