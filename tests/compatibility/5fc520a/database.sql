BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE alerts (
	seq INTEGER NOT NULL, 
	process TEXT NOT NULL, 
	delivered_at TEXT, 
	attempts INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(process) REFERENCES processes (name)
);
INSERT INTO "alerts" VALUES(1,'support',NULL,0,'rollback withdrawn@1','rollback','2026-12-29T08:45:37.103+00:00','{"reason":null,"text":"withdrawn@1 was rolled back.","patches":["withdrawn@1"],"by":"reviewer"}');
CREATE TABLE audit (
	seq INTEGER NOT NULL, 
	process TEXT NOT NULL, 
	at TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "audit" VALUES(1,'support','2026-12-29T08:44:34.503+00:00','reviewer','graph','graph version 1','{"digest":"8d12ad21dbb529ebb1bc86de5697fd486da2946b524688e328de2c3c533cb754"}','012d377167761506ef49f73e8f072f74cd6a93b0130d16d4a405ad2796add9ae');
INSERT INTO "audit" VALUES(2,'support','2026-12-29T08:44:46.825+00:00','reviewer','status','assign-ticket-set-group-b@1','{"to":"pending","seal":"1319023abffb9b9e2f25c7a9b03209118b27132e40a2c61e10d29079c7c696f1"}','39ae95df55bb026e0e03d0455c58530d69e76510ce55f31f50de27ab7734426f');
INSERT INTO "audit" VALUES(3,'support','2026-12-29T08:44:50.938+00:00','reviewer','status','assign-ticket-set-group-b@1','{"from":"pending","to":"approved","percent":0}','b4d8f0d7a31bdbffb8537c0f600a9522208d47a6523c908964419ff43fdcf598');
INSERT INTO "audit" VALUES(4,'support','2026-12-29T08:44:54.597+00:00','reviewer','status','assign-ticket-set-group-b@1','{"from":"approved","to":"active","percent":100.0}','5dd1664826075e973f2a5098833fb9ed0a8e0155a8dbca044736d9e6c94b2fdd');
INSERT INTO "audit" VALUES(5,'support','2026-12-29T08:44:59.202+00:00','reviewer','status','read-before-assigning@1','{"to":"pending","seal":"35cdcfe5b977e97742717c60a35793315fca2a693da7f7bd5064bc26bd2e42f8"}','dbdfbe022db32b22c651f4034be96727fe0ffc7d8b30e4f2dc3b258853505b56');
INSERT INTO "audit" VALUES(6,'support','2026-12-29T08:45:02.019+00:00','reviewer','status','read-before-assigning@1','{"from":"pending","to":"approved","percent":0}','856e7d256b70383376e613e7850995440518450d1b0a95807271104ba01e1423');
INSERT INTO "audit" VALUES(7,'support','2026-12-29T08:45:06.749+00:00','reviewer','status','read-before-assigning@1','{"from":"approved","to":"canary","percent":50.0}','c6d3eec33c97cdafde1269b18b9e8fdc323bdee8a4d3a5cc2cf5db424428f59b');
INSERT INTO "audit" VALUES(8,'support','2026-12-29T08:45:09.912+00:00','reviewer','status','very-large-to-a-person@1','{"to":"pending","seal":"a03c0a2fa854f9599756d80a34b1d3a8e06e8d4b6ebe3944074ed0ff6528335e"}','46c177a143e1eede43c80b083addede822732631294095d2c921672ca565a743');
INSERT INTO "audit" VALUES(9,'support','2026-12-29T08:45:13.307+00:00','reviewer','status','very-large-to-a-person@1','{"from":"pending","to":"approved","percent":0}','024b6ef24bdd1ce537076a1b30f4db6dadf0659dd904ef7bfc92d7a24b84aa78');
INSERT INTO "audit" VALUES(10,'support','2026-12-29T08:45:16.746+00:00','reviewer','status','very-large-to-a-person@1','{"from":"approved","to":"active","percent":100.0}','c5a393d1fc280f24c918250f88eb09386a4e6e89bc12cd3cb8df83ce1955660f');
INSERT INTO "audit" VALUES(11,'support','2026-12-29T08:45:19.794+00:00','reviewer','status','watched@1','{"to":"pending","seal":"9af67b55fe4b061bb24b2074534f3dee1675ac4cd1e06a25f88283f4d61b1145"}','2c92aff012a920a8f0c7778d9a1fa8a11ecc1677b6eac56f582a032ff8a89420');
INSERT INTO "audit" VALUES(12,'support','2026-12-29T08:45:23.239+00:00','reviewer','status','watched@1','{"from":"pending","to":"approved","percent":0}','63ac81d4883956bb2049aed7b2d67c5ca251beec8897d114d1aaf4da11afd4d4');
INSERT INTO "audit" VALUES(13,'support','2026-12-29T08:45:27.034+00:00','reviewer','status','watched@1','{"from":"approved","to":"shadow","percent":0}','b15f6895e454fbb1f46e43b4bbf7cc7c8c873d99672e6cd8203274d230332854');
INSERT INTO "audit" VALUES(14,'support','2026-12-29T08:45:29.492+00:00','reviewer','status','withdrawn@1','{"to":"pending","seal":"f16a9674ea7bb09dd78a9476aeaf3c74c410e93f47617c8877196e5ebe533108"}','6812502aca28249de6511814921fe1e778f19ed726ff606f3d69243959e5bc06');
INSERT INTO "audit" VALUES(15,'support','2026-12-29T08:45:32.068+00:00','reviewer','status','withdrawn@1','{"from":"pending","to":"approved","percent":0}','1b4e3ad847d6e89b359e88ebda788918110a5d5d236a28adf06a6bab6a193faa');
INSERT INTO "audit" VALUES(16,'support','2026-12-29T08:45:34.543+00:00','reviewer','status','withdrawn@1','{"from":"approved","to":"active","percent":100.0}','05d649bfe2baa7f7dc654498a69ae3e348088a393af7ef2ddefa842de7f742ba');
INSERT INTO "audit" VALUES(17,'support','2026-12-29T08:45:37.099+00:00','reviewer','status','withdrawn@1','{"from":"active","to":"rolled_back","percent":0}','0e8a9e3a91c694a07b4a3901e007d7cb956b4d7f9a407eae9647c7218d0e02cd');
INSERT INTO "audit" VALUES(18,'support','2026-12-29T08:45:40.002+00:00','reviewer','status','outdated@1','{"to":"pending","seal":"5bdf1e51b9ca038649a70dae94939bd89ee75ade3bc17f302770a1356e4d8caa"}','062524fa0007e0c111dbd262c333d3315ca5416b33268ee59a89813c8a669922');
INSERT INTO "audit" VALUES(19,'support','2026-12-29T08:45:43.564+00:00','reviewer','status','outdated@1','{"from":"pending","to":"approved","percent":0}','ec2427aae5464eb7c633a9b71d8825e7cec1c67e8e76781cc4beb8852aed8302');
INSERT INTO "audit" VALUES(20,'support','2026-12-29T08:45:46.670+00:00','reviewer','status','outdated@1','{"from":"approved","to":"active","percent":100.0}','69fe23a630bdbf3f848ff9356888b08a53da5cfa3bbff4e8c83f026b67f45704');
INSERT INTO "audit" VALUES(21,'support','2026-12-29T08:45:49.483+00:00','reviewer','status','outdated@1','{"from":"active","to":"retired","percent":0}','cdc5500cdffd831b61277e386afbdbca9dcb8598eda9ea256e242fc1ecd2eadb');
INSERT INTO "audit" VALUES(22,'support','2026-12-29T08:45:52.483+00:00','reviewer','status','waiting@1','{"to":"pending","seal":"7c7e965a17a2b57edc73cd5cd8a7a9566d3c8a6edfeb6124f26a7f8bdfeeaa56"}','95914248abd68fe81d8805875a2df542f641c3e681d52770e3692b492766f0b9');
INSERT INTO "audit" VALUES(23,'support','2026-12-29T08:45:55.482+00:00','reviewer','status','waiting@1','{"from":"pending","to":"archived","percent":0,"reason":"version 2 takes its place"}','bd2805e09be9313662d2b4d86f388fe8064d5f7c8021ca5ccc13f04c794d6fbf');
INSERT INTO "audit" VALUES(24,'support','2026-12-29T08:45:55.490+00:00','reviewer','status','waiting@2','{"to":"pending","seal":"38dcbe4a1b1966ae6eb8c243916ae32918314be39f3c8600c1d414b88fd8c616"}','3aade532bbde6a5cbbedb0de09ab8001ac2247e4c816c07e8dc01f847f25bbe6');
INSERT INTO "audit" VALUES(25,'support','2026-12-29T08:45:58.310+00:00','reviewer','status','billing-to-finance@1','{"to":"pending","seal":"2dbb6a1863682b5725952df919cb0c788c553c08ec49b02c5bd4f1562e4eca80"}','35dff5479f929cffeab1314dcee07dc6be5332020017f48fe218e5ad4caf1bae');
INSERT INTO "audit" VALUES(26,'support','2026-12-29T08:46:01.720+00:00','reviewer','status','billing-to-finance@1','{"from":"pending","to":"rejected","percent":0,"reason":"It conflicts."}','e9a9aaf8e3c9e3b94932b805b6e131fc9eb12a1a0ad582b7a12ebef69ad7fc29');
CREATE TABLE corrections (
	seq INTEGER NOT NULL, 
	process TEXT NOT NULL, 
	id TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	author TEXT NOT NULL, 
	body TEXT NOT NULL, 
	verdict TEXT, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(process) REFERENCES processes (name)
);
INSERT INTO "corrections" VALUES(1,'support','c-7048fe1d2c','2026-12-29T08:44:42.743+00:00','reviewer','{"wrong":"T-41","step":1,"instead":[{"tool":"assign_ticket","args":{"ticket":"T-41","group":"B"}}],"note":"VIP"}','{"correction":"c-7048fe1d2c","covered_by":["assign-ticket-set-group-b"],"reason":null,"contradicts":[]}');
CREATE TABLE early_outcomes (
	seq INTEGER NOT NULL, 
	process TEXT NOT NULL, 
	id TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(process) REFERENCES processes (name)
);
CREATE TABLE encounters (
	run INTEGER NOT NULL, 
	patch TEXT NOT NULL, 
	percent FLOAT, 
	process TEXT NOT NULL, 
	enforced BOOLEAN NOT NULL, 
	matched INTEGER NOT NULL, 
	stopped INTEGER NOT NULL, 
	unknown INTEGER NOT NULL, 
	PRIMARY KEY (run, patch), 
	FOREIGN KEY(run) REFERENCES runs (seq)
);
INSERT INTO "encounters" VALUES(1,'assign-ticket-set-group-b@1',NULL,'support',1,1,0,0);
INSERT INTO "encounters" VALUES(1,'read-before-assigning@1',50.0,'support',0,0,0,0);
CREATE TABLE episodes (
	seq INTEGER NOT NULL, 
	process TEXT NOT NULL, 
	id TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	outcome TEXT, 
	task TEXT, 
	calls INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(process) REFERENCES processes (name)
);
INSERT INTO "episodes" VALUES(1,'support','T-1','2026-12-29T08:44:38.990+00:00','success',NULL,2,'1b3cc943bebe089c0814db27c047d4569626596ef6ead81fd67792926cc5def6','{"id":"T-1","messages":[{"role":"user","content":"Please route ticket T-1."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-1\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about billing\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-1\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":30,"category":"billing"}}');
INSERT INTO "episodes" VALUES(2,'support','T-2','2026-12-29T08:44:38.990+00:00','success',NULL,2,'417eaf137380578a600ec8b1b1d05c87b7e1f26016dcb1ea8a728177ad494bc0','{"id":"T-2","messages":[{"role":"user","content":"Please route ticket T-2."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-2\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about delivery\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-2\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":30,"category":"delivery"}}');
INSERT INTO "episodes" VALUES(3,'support','T-3','2026-12-29T08:44:38.990+00:00','success',NULL,2,'f43597d8503268931a9f7b0df74a06ef7f80ceebf32f144b3ea388977e057acb','{"id":"T-3","messages":[{"role":"user","content":"Please route ticket T-3."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-3\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about account\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-3\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":30,"category":"account"}}');
INSERT INTO "episodes" VALUES(4,'support','T-4','2026-12-29T08:44:38.990+00:00','success',NULL,2,'cdacfe0bd1523deec5044b1f6a56a8a29e067e8cde0e0011dc0b10f7d6e3c0c1','{"id":"T-4","messages":[{"role":"user","content":"Please route ticket T-4."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-4\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about billing\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-4\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":120,"category":"billing"}}');
INSERT INTO "episodes" VALUES(5,'support','T-5','2026-12-29T08:44:38.990+00:00','success',NULL,2,'6dc3c2feb7cf7b176144e6e388433e6ec539659aed5bd60deb2ac2f6c1ab63c5','{"id":"T-5","messages":[{"role":"user","content":"Please route ticket T-5."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-5\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about delivery\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-5\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":120,"category":"delivery"}}');
INSERT INTO "episodes" VALUES(6,'support','T-6','2026-12-29T08:44:38.990+00:00','success',NULL,2,'d5316223b331d0ece13bb0d0ec6f7e3ece363cea0f8816d0962f324420276935','{"id":"T-6","messages":[{"role":"user","content":"Please route ticket T-6."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-6\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about account\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-6\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":120,"category":"account"}}');
INSERT INTO "episodes" VALUES(7,'support','T-7','2026-12-29T08:44:38.990+00:00','success',NULL,2,'7087228af852a52f5b2c7d993ae512d44bb9e8ecbff6fcf9160bd999d0b71f04','{"id":"T-7","messages":[{"role":"user","content":"Please route ticket T-7."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-7\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about billing\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-7\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":450,"category":"billing"}}');
INSERT INTO "episodes" VALUES(8,'support','T-8','2026-12-29T08:44:38.990+00:00','success',NULL,2,'94aa0e3fb42820f4f69290b5c78b59242d0b2780c273cdeadc1fdd48b5a4e700','{"id":"T-8","messages":[{"role":"user","content":"Please route ticket T-8."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-8\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about delivery\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-8\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":450,"category":"delivery"}}');
INSERT INTO "episodes" VALUES(9,'support','T-9','2026-12-29T08:44:38.990+00:00','success',NULL,2,'73b4ebcda9edcbcac66b929fdaac90697264f8be704f58acc979ebd5668a27e4','{"id":"T-9","messages":[{"role":"user","content":"Please route ticket T-9."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-9\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about account\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-9\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":450,"category":"account"}}');
INSERT INTO "episodes" VALUES(10,'support','T-10','2026-12-29T08:44:38.990+00:00','success',NULL,2,'b248a35925d51e391ad70fd0b288ab66165b538eed4d28525474cc63d11b05f2','{"id":"T-10","messages":[{"role":"user","content":"Please route ticket T-10."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-10\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about billing\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-10\", \"group\": \"finance\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":1800,"category":"billing"}}');
INSERT INTO "episodes" VALUES(11,'support','T-11','2026-12-29T08:44:38.990+00:00','success',NULL,2,'d9dd8473a219eeca4f9976745ac477b33d747e48b57a131b13cb9f0fd5690343','{"id":"T-11","messages":[{"role":"user","content":"Please route ticket T-11."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-11\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about delivery\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-11\", \"group\": \"finance\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":1800,"category":"delivery"}}');
INSERT INTO "episodes" VALUES(12,'support','T-12','2026-12-29T08:44:38.990+00:00','success',NULL,2,'729edf4b35b5419902ac3a527e9b356582fd1e44d555f89f4aa9c3e1250c0a65','{"id":"T-12","messages":[{"role":"user","content":"Please route ticket T-12."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-12\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about account\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-12\", \"group\": \"finance\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"success","model":"simulated","context":{"tier":"basic","amount":1800,"category":"account"}}');
INSERT INTO "episodes" VALUES(13,'support','T-41','2026-12-29T08:44:38.990+00:00','failure',NULL,2,'f8f47fa1fb5c1b6f36eac8a3e5b11c3b2edd2ab36dff3396123909b8385be28b','{"id":"T-41","messages":[{"role":"user","content":"Please route ticket T-41."},{"role":"assistant","tool_calls":[{"id":"get_ticket","function":{"name":"get_ticket","arguments":"{\"ticket\": \"T-41\"}"}}]},{"role":"tool","content":"{\"subject\": \"A question about delivery\", \"status\": \"open\"}","tool_call_id":"get_ticket"},{"role":"assistant","tool_calls":[{"id":"assign_ticket","function":{"name":"assign_ticket","arguments":"{\"ticket\": \"T-41\", \"group\": \"A\"}"}}]},{"role":"tool","content":"\"assigned\"","tool_call_id":"assign_ticket"}],"outcome":"failure","model":"simulated","context":{"tier":"VIP","amount":80,"category":"delivery"}}');
INSERT INTO "episodes" VALUES(14,'support','T-42','2026-12-29T08:46:04.694+00:00','success',NULL,2,'821f8d8cb6a1c8bd1d2615c3feb4179b5253e97d17214c9eefa7b270db2e11c5','{"id":"T-42","messages":[{"role":"assistant","tool_calls":[{"id":"c0","function":{"name":"get_ticket","arguments":"{\"ticket\":\"T-42\"}"},"type":"function"}]},{"role":"tool","content":"{\"status\":\"open\"}","tool_call_id":"c0","is_error":false},{"role":"assistant","tool_calls":[{"id":"c2","function":{"name":"assign_ticket","arguments":"{\"ticket\":\"T-42\",\"group\":\"B\"}"},"type":"function"}]},{"role":"tool","content":"assigned","tool_call_id":"c2","is_error":false}],"context":{"tier":"VIP","amount":80,"category":"delivery"},"time":"2026-12-29T08:46:02.484000+00:00","outcome":"success"}');
CREATE TABLE evaluations (
	seq INTEGER NOT NULL, 
	patch INTEGER NOT NULL, 
	stored_at TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(patch) REFERENCES patches (seq)
);
CREATE TABLE experiences (
	seq INTEGER NOT NULL, 
	process TEXT NOT NULL, 
	id TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	doubt TEXT, 
	shape TEXT NOT NULL, 
	pitfalls TEXT NOT NULL, 
	tried INTEGER NOT NULL, 
	worked INTEGER NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(process) REFERENCES processes (name)
);
CREATE TABLE fixes (
	seq INTEGER NOT NULL, 
	process TEXT NOT NULL, 
	id TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	experience INTEGER NOT NULL, 
	entry TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(process) REFERENCES processes (name), 
	FOREIGN KEY(experience) REFERENCES experiences (seq)
);
CREATE TABLE graphs (
	process TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	author TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (process, version), 
	FOREIGN KEY(process) REFERENCES processes (name)
);
INSERT INTO "graphs" VALUES('support',1,'reviewer','2026-12-29T08:44:34.501+00:00','{"process":"support","context":{"type":"object","required":["tier","amount","category"],"properties":{"tier":{"enum":["basic","VIP"]},"amount":{"type":"number","minimum":0},"category":{"enum":["billing","delivery","account"]}}},"tools":{"get_ticket":{"description":"Read a ticket.","args":{"type":"object","required":["ticket"],"properties":{"ticket":{"type":"string"}}},"result":{"type":"object","properties":{"subject":{"type":"string"},"status":{"enum":["open","closed"]}}},"read_only":true},"request_review":{"description":"Have a team lead look at a ticket.","args":{"type":"object","required":["ticket"],"properties":{"ticket":{"type":"string"}}}},"assign_ticket":{"description":"Hand a ticket to a team.","args":{"type":"object","required":["ticket","group"],"properties":{"ticket":{"type":"string"},"group":{"enum":["A","B","finance"]}}}}},"start":"created","nodes":{"created":{"kind":"state"},"large":{"kind":"judgment","when":"context.amount > 1000","then":"to_finance","else":"assignment"},"assignment":{"kind":"state"},"to_a":{"kind":"action","tool":"assign_ticket","args":{"group":"A"}},"to_b":{"kind":"action","tool":"assign_ticket","args":{"group":"B"}},"to_finance":{"kind":"action","tool":"assign_ticket","args":{"group":"finance"}},"done":{"kind":"state","final":true}},"edges":[{"from":"created","to":"large"},{"from":"assignment","to":"to_a"},{"from":"assignment","to":"to_b","when":"context.tier == \"VIP\""},{"from":"to_a","to":"done"},{"from":"to_b","to":"done"},{"from":"to_finance","to":"done"}]}');
CREATE TABLE interceptors (
	process TEXT NOT NULL, 
	name TEXT NOT NULL, 
	time FLOAT NOT NULL, 
	revision INTEGER NOT NULL, 
	dropped INTEGER NOT NULL, 
	closed BOOLEAN NOT NULL, 
	PRIMARY KEY (process, name), 
	FOREIGN KEY(process) REFERENCES processes (name)
);
INSERT INTO "interceptors" VALUES('support','agent-host-13560-9ac9c8',1.79853396248747944832e+09,10,0,1);
CREATE TABLE keys (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "keys" VALUES('mask','7343c434d8a8615baf166735a3a827a3e8ee9c6015595ddb38ff29013673d37d');
CREATE TABLE patches (
	seq INTEGER NOT NULL, 
	process TEXT NOT NULL, 
	id TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	author TEXT NOT NULL, 
	body TEXT NOT NULL, 
	provenance TEXT NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(process) REFERENCES processes (name)
);
INSERT INTO "patches" VALUES(1,'support','assign-ticket-set-group-b','2026-12-29T08:44:46.817+00:00',1,'reviewer','{"id":"assign-ticket-set-group-b","description":"Set group to \"B\" when context.tier is \"VIP\" and group is \"A\".","scope":{"tool":"assign_ticket"},"when":"context.tier == \"VIP\" and args.group == \"A\"","if_unknown":"skip","do":{"set_args":{"group":"B"}}}','{"source":"correction","corrections":["c-7048fe1d2c"],"episodes":["T-41"],"alternatives":["context.tier != \"basic\" and args.group == \"A\"","context.amount < 100 and context.amount > 50 and args.group == \"A\"","context.category == \"delivery\" and context.amount < 100 and context.amount > 50 and args.group == \"A\"","context.category != \"billing\" and context.amount < 100 and context.amount > 50 and args.group == \"A\"","context.category != \"account\" and context.amount < 100 and context.amount > 50 and args.group == \"A\""],"note":null}');
INSERT INTO "patches" VALUES(2,'support','read-before-assigning','2026-12-29T08:44:59.198+00:00',1,'reviewer','{"id":"read-before-assigning","description":"Read the ticket before you assign it, and assign only open ones.","scope":{"tool":"assign_ticket"},"do":{"require":{"tool":"get_ticket","args":{"ticket":{"expr":"args.ticket"}},"expect":"result(\"get_ticket\", ticket=args.ticket).status == \"open\""}},"examples":[{"args":{"ticket":"T-1","group":"A"},"expect":"require"},{"args":{"ticket":"T-1","group":"A"},"history":[{"tool":"get_ticket","args":{"ticket":"T-1"},"result":{"status":"closed"}}],"expect":"block"}]}','{"source":"written","corrections":[],"episodes":[],"alternatives":[],"note":"from read-before-assigning.yaml"}');
INSERT INTO "patches" VALUES(3,'support','very-large-to-a-person','2026-12-29T08:45:09.908+00:00',1,'reviewer','{"id":"very-large-to-a-person","scope":{"tool":"assign_ticket"},"when":"context.amount > 50000","do":{"escalate":"A person assigns tickets over 50,000."}}','{"source":"written","corrections":[],"episodes":[],"alternatives":[],"note":"from flat-form.json"}');
INSERT INTO "patches" VALUES(4,'support','watched','2026-12-29T08:45:19.790+00:00',1,'reviewer','{"id":"watched","scope":{"tool":"request_review"},"do":{"block":"No reviews."}}','{"source":"written","corrections":[],"episodes":[],"alternatives":[],"note":"from patch.json"}');
INSERT INTO "patches" VALUES(5,'support','withdrawn','2026-12-29T08:45:29.488+00:00',1,'reviewer','{"id":"withdrawn","scope":{"tool":"request_review"},"do":{"hint":"This hint is withdrawn."}}','{"source":"written","corrections":[],"episodes":[],"alternatives":[],"note":"from patch.json"}');
INSERT INTO "patches" VALUES(6,'support','outdated','2026-12-29T08:45:39.997+00:00',1,'reviewer','{"id":"outdated","scope":{"tool":"request_review"},"do":{"hint":"This hint is outdated."}}','{"source":"written","corrections":[],"episodes":[],"alternatives":[],"note":"from patch.json"}');
INSERT INTO "patches" VALUES(7,'support','waiting','2026-12-29T08:45:52.480+00:00',1,'reviewer','{"id":"waiting","scope":{"tool":"request_review"},"do":{"hint":"Be brief."}}','{"source":"written","corrections":[],"episodes":[],"alternatives":[],"note":"from patch.json"}');
INSERT INTO "patches" VALUES(8,'support','waiting','2026-12-29T08:45:55.483+00:00',2,'reviewer','{"id":"waiting","scope":{"tool":"request_review"},"do":{"hint":"Be very brief."}}','{"source":"written","corrections":[],"episodes":[],"alternatives":[],"note":"from patch.json"}');
INSERT INTO "patches" VALUES(9,'support','billing-to-finance','2026-12-29T08:45:58.307+00:00',1,'reviewer','{"id":"billing-to-finance","description":"Finance takes billing tickets over 500.","scope":{"tool":"assign_ticket"},"when":"context.category == \"billing\" and context.amount > 500","do":{"set_args":{"group":"finance"}}}','{"source":"written","corrections":[],"episodes":[],"alternatives":[],"note":"from billing-to-finance.yaml"}');
CREATE TABLE processes (
	name TEXT NOT NULL, 
	is_default BOOLEAN NOT NULL, 
	paused BOOLEAN NOT NULL, 
	revision INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "processes" VALUES('default',0,0,1);
INSERT INTO "processes" VALUES('support',1,0,10);
CREATE TABLE runs (
	seq INTEGER NOT NULL, 
	process TEXT NOT NULL, 
	id TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	outcome TEXT, 
	finished BOOLEAN NOT NULL, 
	started FLOAT NOT NULL, 
	outcome_time FLOAT NOT NULL, 
	length INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	judged INTEGER NOT NULL, 
	errors INTEGER NOT NULL, 
	deviations INTEGER NOT NULL, 
	uid TEXT NOT NULL, 
	episode TEXT NOT NULL, 
	metrics TEXT NOT NULL, 
	decisions TEXT NOT NULL, 
	PRIMARY KEY (seq), 
	FOREIGN KEY(process) REFERENCES processes (name)
);
INSERT INTO "runs" VALUES(1,'support','T-42','2026-12-29T08:46:04.694+00:00','success',1,1798533962.484,0.0,5,10,1,0,0,'06e94da0e013a6321eae794d','T-42','{}','[{"after":2,"moment":"tool","tool":"assign_ticket","judged":{"ticket":"T-42","group":"A"},"kind":"rewrite","reason":"Set group to \"B\" when context.tier is \"VIP\" and group is \"A\".","call":{"tool":"assign_ticket","args":{"ticket":"T-42","group":"B"}},"patches":["assign-ticket-set-group-b@1"],"by":["assign-ticket-set-group-b@1"]}]');
CREATE TABLE standings (
	patch INTEGER NOT NULL, 
	percent FLOAT NOT NULL, 
	status TEXT NOT NULL, 
	changed_at TEXT NOT NULL, 
	displaced TEXT NOT NULL, 
	expires FLOAT, 
	assessment TEXT, 
	PRIMARY KEY (patch), 
	FOREIGN KEY(patch) REFERENCES patches (seq)
);
INSERT INTO "standings" VALUES(1,100.0,'active','2026-12-29T08:44:54.589+00:00','[]',NULL,'{"passes":true,"objections":[],"findings":[],"impact":{"episodes":13,"good":12,"failed":1,"judged":13,"matched":1,"unknown":0,"flipped":1,"changed":1,"caught":1,"late":0,"lost":0,"errors_stopped":0,"helped":1,"tasks":1,"disturbed":0,"intended":0,"relieved":0,"flips":[{"episode":"T-41","moment":"tool","call":1,"tool":"assign_ticket","before":"allow","after":"rewrite","by":["assign-ticket-set-group-b"]}],"to_open":{"caught":["T-41"]},"rates":{"caught":{"count":1,"of":1,"rate":1.0,"interval":[0.20654931179180275,1.0]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"unknown":{"count":0,"of":13,"rate":0.0,"interval":[0.0,0.22809537513180025]}}},"scorecard":{"patch":"assign-ticket-set-group-b","support":1,"tasks":1,"consistency":{"count":1,"of":1,"rate":1.0,"interval":[0.20654931179180275,1.0]},"benefit":{"count":1,"of":1,"rate":1.0,"interval":[0.20654931179180275,1.0]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"risk":"higher","passes":true,"objections":[],"little_history":true}}');
INSERT INTO "standings" VALUES(2,50.0,'canary','2026-12-29T08:45:06.742+00:00','[]',NULL,'{"passes":true,"objections":[],"findings":[],"impact":{"episodes":13,"good":12,"failed":1,"judged":13,"matched":13,"unknown":0,"flipped":0,"changed":0,"caught":0,"late":0,"lost":0,"errors_stopped":0,"helped":0,"tasks":0,"disturbed":0,"intended":0,"relieved":0,"flips":[],"to_open":{},"rates":{"caught":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"unknown":{"count":0,"of":13,"rate":0.0,"interval":[0.0,0.22809537513180025]}}},"scorecard":{"patch":"read-before-assigning","support":0,"tasks":0,"consistency":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]},"benefit":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"risk":"higher","passes":true,"objections":[],"little_history":true}}');
INSERT INTO "standings" VALUES(3,100.0,'active','2026-12-29T08:45:16.743+00:00','[]',NULL,'{"passes":true,"objections":[],"findings":[],"impact":{"episodes":13,"good":12,"failed":1,"judged":13,"matched":0,"unknown":0,"flipped":0,"changed":0,"caught":0,"late":0,"lost":0,"errors_stopped":0,"helped":0,"tasks":0,"disturbed":0,"intended":0,"relieved":0,"flips":[],"to_open":{},"rates":{"caught":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"unknown":{"count":0,"of":13,"rate":0.0,"interval":[0.0,0.22809537513180025]}}},"scorecard":{"patch":"very-large-to-a-person","support":0,"tasks":0,"consistency":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]},"benefit":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"risk":"higher","passes":true,"objections":[],"little_history":true}}');
INSERT INTO "standings" VALUES(4,0.0,'shadow','2026-12-29T08:45:27.031+00:00','[]',NULL,'{"passes":true,"objections":[],"findings":[],"impact":{"episodes":13,"good":12,"failed":1,"judged":0,"matched":0,"unknown":0,"flipped":0,"changed":0,"caught":0,"late":0,"lost":0,"errors_stopped":0,"helped":0,"tasks":0,"disturbed":0,"intended":0,"relieved":0,"flips":[],"to_open":{},"rates":{"caught":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"unknown":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]}}},"scorecard":{"patch":"watched","support":0,"tasks":0,"consistency":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]},"benefit":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"risk":"higher","passes":true,"objections":[],"little_history":true}}');
INSERT INTO "standings" VALUES(5,0.0,'rolled_back','2026-12-29T08:45:37.095+00:00','[]',NULL,'{"passes":true,"objections":[],"findings":[],"impact":{"episodes":13,"good":12,"failed":1,"judged":0,"matched":0,"unknown":0,"flipped":0,"changed":0,"caught":0,"late":0,"lost":0,"errors_stopped":0,"helped":0,"tasks":0,"disturbed":0,"intended":0,"relieved":0,"flips":[],"to_open":{},"rates":{"caught":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"unknown":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]}}},"scorecard":{"patch":"withdrawn","support":0,"tasks":0,"consistency":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]},"benefit":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"risk":"higher","passes":true,"objections":[],"little_history":true}}');
INSERT INTO "standings" VALUES(6,0.0,'retired','2026-12-29T08:45:49.477+00:00','[]',NULL,'{"passes":true,"objections":[],"findings":[],"impact":{"episodes":13,"good":12,"failed":1,"judged":0,"matched":0,"unknown":0,"flipped":0,"changed":0,"caught":0,"late":0,"lost":0,"errors_stopped":0,"helped":0,"tasks":0,"disturbed":0,"intended":0,"relieved":0,"flips":[],"to_open":{},"rates":{"caught":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"unknown":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]}}},"scorecard":{"patch":"outdated","support":0,"tasks":0,"consistency":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]},"benefit":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"risk":"higher","passes":true,"objections":[],"little_history":true}}');
INSERT INTO "standings" VALUES(7,0.0,'archived','2026-12-29T08:45:55.480+00:00','[]',NULL,'{"passes":true,"objections":[],"findings":[],"impact":{"episodes":13,"good":12,"failed":1,"judged":0,"matched":0,"unknown":0,"flipped":0,"changed":0,"caught":0,"late":0,"lost":0,"errors_stopped":0,"helped":0,"tasks":0,"disturbed":0,"intended":0,"relieved":0,"flips":[],"to_open":{},"rates":{"caught":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"unknown":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]}}},"scorecard":{"patch":"waiting","support":0,"tasks":0,"consistency":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]},"benefit":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"risk":"higher","passes":true,"objections":[],"little_history":true}}');
INSERT INTO "standings" VALUES(8,0.0,'pending','2026-12-29T08:45:55.489+00:00','[]',NULL,'{"passes":true,"objections":[],"findings":[],"impact":{"episodes":13,"good":12,"failed":1,"judged":0,"matched":0,"unknown":0,"flipped":0,"changed":0,"caught":0,"late":0,"lost":0,"errors_stopped":0,"helped":0,"tasks":0,"disturbed":0,"intended":0,"relieved":0,"flips":[],"to_open":{},"rates":{"caught":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"unknown":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]}}},"scorecard":{"patch":"waiting","support":0,"tasks":0,"consistency":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]},"benefit":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"risk":"higher","passes":true,"objections":[],"little_history":true}}');
INSERT INTO "standings" VALUES(9,0.0,'rejected','2026-12-29T08:46:01.714+00:00','[]',NULL,'{"passes":false,"objections":["assign-ticket-set-group-b sets group to \"B\" and billing-to-finance sets it to \"finance\" on assign_ticket(group=\"A\", ticket=\"x\") when context.tier is \"VIP\", context.category is \"billing\" and context.amount is 501."],"findings":[{"check":"conflict","severity":"error","patches":["assign-ticket-set-group-b","billing-to-finance"],"message":"assign-ticket-set-group-b sets group to \"B\" and billing-to-finance sets it to \"finance\" on assign_ticket(group=\"A\", ticket=\"x\") when context.tier is \"VIP\", context.category is \"billing\" and context.amount is 501.","witness":{"tool":"assign_ticket","args":{"group":"A","ticket":"x"},"context":{"tier":"VIP","category":"billing","amount":501}},"hint":"run `anneal resolve billing-to-finance assign-ticket-set-group-b` with --narrow (billing-to-finance yields), --priority or --supersede (billing-to-finance wins)"}],"impact":{"episodes":13,"good":12,"failed":1,"judged":13,"matched":1,"unknown":0,"flipped":0,"changed":0,"caught":0,"late":0,"lost":0,"errors_stopped":0,"helped":0,"tasks":0,"disturbed":0,"intended":0,"relieved":0,"flips":[],"to_open":{},"rates":{"caught":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"unknown":{"count":0,"of":13,"rate":0.0,"interval":[0.0,0.22809537513180025]}}},"scorecard":{"patch":"billing-to-finance","support":0,"tasks":0,"consistency":{"count":0,"of":0,"rate":null,"interval":[0.0,1.0]},"benefit":{"count":0,"of":1,"rate":0.0,"interval":[0.0,0.7934506882081973]},"disturbed":{"count":0,"of":12,"rate":0.0,"interval":[0.0,0.24249400955309794]},"risk":"higher","passes":true,"objections":[],"little_history":true}}');
CREATE TABLE tokens (
	hash TEXT NOT NULL, 
	revoked_at TEXT, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	stored_at TEXT NOT NULL, 
	PRIMARY KEY (hash)
);
CREATE UNIQUE INDEX episodes_by_id ON episodes (process, id);
CREATE INDEX episodes_by_outcome ON episodes (process, outcome, seq);
CREATE UNIQUE INDEX corrections_by_id ON corrections (process, id);
CREATE UNIQUE INDEX patches_by_id ON patches (process, id, version);
CREATE INDEX evaluations_by_patch ON evaluations (patch, seq);
CREATE INDEX audit_by_subject ON audit (process, subject);
CREATE UNIQUE INDEX runs_by_uid ON runs (process, uid);
CREATE INDEX runs_by_id ON runs (process, id);
CREATE INDEX runs_by_episode ON runs (process, episode);
CREATE INDEX runs_by_start ON runs (process, started);
CREATE INDEX encounters_by_patch ON encounters (process, patch, run);
CREATE INDEX early_outcomes_by_id ON early_outcomes (process, id);
CREATE UNIQUE INDEX alerts_by_key ON alerts (process, "key");
CREATE UNIQUE INDEX experiences_by_id ON experiences (process, id);
CREATE INDEX experiences_by_shape ON experiences (process, shape, seq);
CREATE UNIQUE INDEX fixes_by_id ON fixes (process, id);
CREATE INDEX fixes_by_experience ON fixes (experience);
COMMIT;
