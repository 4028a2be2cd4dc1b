FROM maven:3-eclipse-temurin-17 AS build
WORKDIR /src
COPY . .
RUN mvn --batch-mode --quiet -Dquick -Dpackages.phase=package -Dmaven.test.skip package \
 && mkdir /opt/pgtrail && tar -xzf target/pgtrail-*.tar.gz -C /opt/pgtrail --strip-components=1

FROM eclipse-temurin:17-jre
COPY --from=build /opt/pgtrail /opt/pgtrail
RUN useradd --system --create-home --home-dir /var/lib/pgtrail pgtrail
ENV PATH="/opt/pgtrail/bin:$PATH" PGTRAIL_HOME=/var/lib/pgtrail
USER pgtrail
WORKDIR /var/lib/pgtrail
VOLUME /var/lib/pgtrail
EXPOSE 7809
ENTRYPOINT ["pgtrail"]
CMD ["manager"]
