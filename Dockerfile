FROM python:3.12-slim

RUN pip install --no-cache-dir uv && useradd --create-home anneal
COPY . /source
RUN cd /source \
    && uv pip install --system --no-cache --compile-bytecode --constraints requirements.lock '.[postgres,neo4j]' \
    && rm -r /source

USER anneal
WORKDIR /home/anneal
RUN mkdir .anneal
ENV ANNEAL_HOST=0.0.0.0
EXPOSE 8700
CMD ["anneal", "serve"]
